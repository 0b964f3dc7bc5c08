//! JSON_EXISTS, JSON_VALUE and JSON_QUERY, which apply a path to a document.

use std::collections::HashSet;

use plansight_base::{Name, Result, Span, bail};
use plansight_catalog::Type;
use plansight_syntax::ast::{
    DataType, JsonExists, JsonExistsBehavior, JsonFormat, JsonPathCall, JsonQuery, JsonQueryBehavior, JsonQueryOptions,
    JsonQuotes, JsonValue, JsonValueBehavior, JsonWrapper, StringLiteral,
};
use plansight_syntax::{in_double_quotes, quote_string};

use super::format_clause;
use super::path::check_path;
use crate::binder::Binder;
use crate::names::canonical;
use crate::scope::Scope;
use crate::template::Template;

impl Binder<'_> {
    pub(super) fn json_exists(&mut self, json: &JsonExists, span: Span, scope: &Scope<'_>) -> Result<(Template, Type)> {
        let mut template = self.path_function("JSON_EXISTS", &json.call, span, scope)?;
        template.put(match json.on_error {
            None | Some(JsonExistsBehavior::False) => "",
            Some(JsonExistsBehavior::True) => " TRUE ON ERROR",
            Some(JsonExistsBehavior::Unknown) => " UNKNOWN ON ERROR",
            Some(JsonExistsBehavior::Error) => " ERROR ON ERROR",
        });
        Ok((template, Type::Boolean))
    }

    pub(super) fn json_value(&mut self, json: &JsonValue, span: Span, scope: &Scope<'_>) -> Result<(Template, Type)> {
        let mut template = self.path_function("JSON_VALUE", &json.call, span, scope)?;
        let ty = json.returning.as_ref().map_or(Ok(Type::VARCHAR), |written| self.json_scalar_type(written, span))?;
        if ty != Type::VARCHAR {
            template.put(format_args!(" RETURNING {ty}"));
        }
        let behaviors = [&json.on_empty, &json.on_error];
        let behaviors =
            behaviors.map(|written| written.as_ref().filter(|&written| *written != JsonValueBehavior::Null));
        self.value_behaviors(&mut template, behaviors, &ty, scope)?;
        Ok((template, ty))
    }

    pub(super) fn json_query(&mut self, json: &JsonQuery, span: Span, scope: &Scope<'_>) -> Result<(Template, Type)> {
        let mut template = self.path_function("JSON_QUERY", &json.call, span, scope)?;
        let unless_null = |behavior: Option<_>| behavior.filter(|&behavior| behavior != JsonQueryBehavior::Null);
        let (on_empty, on_error) = (unless_null(json.options.on_empty), unless_null(json.options.on_error));
        let options = query_options(JsonQueryOptions { on_empty, on_error, ..json.options }, span)?;
        let ty = self.json_returning(&mut template, json.returning.as_ref(), span)?;
        template.put(options);
        Ok((template, ty))
    }

    fn path_function(&mut self, name: &str, call: &JsonPathCall, span: Span, scope: &Scope<'_>) -> Result<Template> {
        if let Some(path_name) = &call.path_name {
            bail!(InvalidPath, path_name.span, "JSON path name is not allowed in {name} function");
        }
        let mut template = Template::new(format_args!("{name}("));
        self.path_call(&mut template, call, span, scope)?;
        Ok(template)
    }

    /// Binds the document, the path and its parameters, and gives the names of those.
    pub(super) fn path_call(
        &mut self,
        template: &mut Template,
        call: &JsonPathCall,
        span: Span,
        scope: &Scope<'_>,
    ) -> Result<HashSet<Name>> {
        let format = call.input.format.unwrap_or(JsonFormat::Json);
        template.arg(self.json_document(&call.input.value, format, scope)?);
        template.put(if format == JsonFormat::Json { "" } else { format_clause(format) });
        template.put(", ").put(quote_string(&call.path.value));
        if let Some(name) = &call.path_name {
            template.put(" AS ").put(in_double_quotes(&canonical(name)));
        }
        let mut names = HashSet::new();
        for (at, argument) in call.passing.iter().enumerate() {
            let name = canonical(&argument.name);
            if !names.insert(name.clone()) {
                bail!(
                    DuplicateParameterName,
                    argument.name.span,
                    "{name} JSON path parameter is specified more than once"
                );
            }
            template.put(if at == 0 { " PASSING " } else { ", " });
            self.json_operand(template, &argument.input, "JSON path parameter", span, scope)?;
            template.put(" AS ").put(in_double_quotes(&name));
        }
        self.json_path(&call.path, &names)?;
        Ok(names)
    }

    pub(super) fn json_path(&self, path: &StringLiteral, parameters: &HashSet<Name>) -> Result<()> {
        check_path(&path.value, parameters, self.session.limits.height).map_err(|error| {
            // Offsets in the path carry over to the statement unless the literal has escapes.
            let is_verbatim = path.span.range().len() == path.value.len() + 2;
            let inside = error.span().filter(|_| is_verbatim);
            let start = path.span.start + 1;
            error.at(inside.map_or(path.span, |inside| Span::new(start + inside.start, start + inside.end)))
        })
    }

    /// A type that a JSON scalar can be read as.
    pub(super) fn json_scalar_type(&self, written: &DataType, blame: Span) -> Result<Type> {
        use Type::{Boolean, Date, Time, TimeTz, Timestamp, TimestampTz};
        let ty = self.declared_type(written, blame)?;
        let is_other_scalar = matches!(ty, Boolean | Date | Time(_) | TimeTz(_) | Timestamp(_) | TimestampTz(_));
        if !ty.is_character() && !ty.is_numeric() && !is_other_scalar {
            bail!(TypeMismatch, blame, "Invalid return type of function JSON_VALUE: {ty}");
        }
        Ok(ty)
    }

    /// Binds ON EMPTY and ON ERROR for a value of type `ty`.
    pub(super) fn value_behaviors(
        &mut self,
        template: &mut Template,
        behaviors: [Option<&JsonValueBehavior>; 2],
        ty: &Type,
        scope: &Scope<'_>,
    ) -> Result<()> {
        for (behavior, event) in behaviors.into_iter().zip([" ON EMPTY", " ON ERROR"]) {
            match behavior {
                None => continue,
                Some(JsonValueBehavior::Null) => template.put(" NULL"),
                Some(JsonValueBehavior::Error) => template.put(" ERROR"),
                Some(JsonValueBehavior::Default(value)) => {
                    let what = format!("Function JSON_VALUE default{event} result");
                    template.put(" DEFAULT ").arg(self.expr_as(value, ty, scope, &what)?)
                }
            };
            template.put(event);
        }
        Ok(())
    }
}

/// The options as SQL.
pub(super) fn query_options(options: JsonQueryOptions, blame: Span) -> Result<String> {
    let wrapper = match options.wrapper {
        None | Some(JsonWrapper::Without) => "",
        Some(JsonWrapper::Conditional) => " WITH CONDITIONAL ARRAY WRAPPER",
        Some(JsonWrapper::Unconditional) => " WITH UNCONDITIONAL ARRAY WRAPPER",
    };
    if options.quotes.is_some() && !wrapper.is_empty() {
        bail!(InvalidFunctionArgument, blame, "QUOTES behavior cannot be specified{wrapper}");
    }
    let mut words = wrapper.to_owned() + if options.quotes == Some(JsonQuotes::Omit) { " OMIT QUOTES" } else { "" };
    for (behavior, event) in [(options.on_empty, " ON EMPTY"), (options.on_error, " ON ERROR")] {
        let result = match behavior {
            None => continue,
            Some(JsonQueryBehavior::Null) => " NULL",
            Some(JsonQueryBehavior::Error) => " ERROR",
            Some(JsonQueryBehavior::EmptyArray) => " EMPTY ARRAY",
            Some(JsonQueryBehavior::EmptyObject) => " EMPTY OBJECT",
        };
        words.extend([result, event]);
    }
    Ok(words)
}
