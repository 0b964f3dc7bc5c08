//! JSON_OBJECT and JSON_ARRAY.

use plansight_base::{Result, Span, bail};
use plansight_catalog::Type;
use plansight_syntax::ast::{JsonArray, JsonMember, JsonObject, JsonOnNull};

use super::format_of;
use crate::binder::Binder;
use crate::scope::Scope;
use crate::template::Template;

impl Binder<'_> {
    pub(super) fn json_object(&mut self, json: &JsonObject, span: Span, scope: &Scope<'_>) -> Result<(Template, Type)> {
        let (mut template, is_unique) = (Template::new("JSON_OBJECT("), json.unique_keys == Some(true));
        for (at, JsonMember { key, value, .. }) in json.members.iter().enumerate() {
            let bound = self.expr(key, scope)?;
            let ty = self.plan.type_of(bound);
            if !ty.is_character() && *ty != Type::Unresolved {
                bail!(InvalidFunctionArgument, key.anchor(), "Invalid type of JSON object key: {ty}");
            }
            if is_unique && format_of(value).is_some() {
                self.expr(&value.value, scope)?;
                bail!(
                    NotSupported,
                    span,
                    "WITH UNIQUE KEYS behavior is not supported for JSON_OBJECT function when input expression has FORMAT"
                );
            }
            template.comma(at).put("KEY ").arg(bound).put(" VALUE ");
            self.json_operand(&mut template, value, "JSON object value", span, scope)?;
        }
        template.put(if json.on_null == Some(JsonOnNull::Absent) { " ABSENT ON NULL" } else { "" });
        template.put(if is_unique { " WITH UNIQUE KEYS" } else { "" });
        let ty = self.json_returning(&mut template, json.returning.as_ref(), span)?;
        Ok((template, ty))
    }

    pub(super) fn json_array(&mut self, json: &JsonArray, span: Span, scope: &Scope<'_>) -> Result<(Template, Type)> {
        let mut template = Template::new("JSON_ARRAY(");
        for (at, element) in json.elements.iter().enumerate() {
            self.json_operand(template.comma(at), element, "JSON array element", span, scope)?;
        }
        template.put(if json.on_null == Some(JsonOnNull::Null) { " NULL ON NULL" } else { "" });
        let ty = self.json_returning(&mut template, json.returning.as_ref(), span)?;
        Ok((template, ty))
    }
}
