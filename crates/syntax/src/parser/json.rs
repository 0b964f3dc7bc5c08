//! SQL/JSON. Each function's rule reads what is inside its parentheses.

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn json_exists(&mut self) -> Parse<ExprKind> {
        use JsonExistsBehavior as Behavior;
        let call = self.json_path_call()?;
        let on_error = self.pick(&[
            (TRUE, Behavior::True),
            (FALSE, Behavior::False),
            (UNKNOWN, Behavior::Unknown),
            (ERROR, Behavior::Error),
        ]);
        if on_error.is_some() {
            self.expect_all(&[ON, ERROR])?;
        }
        Ok(ExprKind::JsonExists(Box::new(JsonExists { call, on_error })))
    }

    pub(super) fn json_value(&mut self) -> Parse<ExprKind> {
        let call = self.json_path_call()?;
        let returning = self.after(&[RETURNING], Self::data_type)?;
        let (on_empty, on_error) = self.on_empty_and_error(Self::json_value_behavior)?;
        Ok(ExprKind::JsonValue(Box::new(JsonValue { call, returning, on_empty, on_error })))
    }

    pub(super) fn json_query(&mut self) -> Parse<ExprKind> {
        let query = JsonQuery {
            call: self.json_path_call()?,
            returning: self.json_returning()?,
            options: self.json_query_options()?,
        };
        Ok(ExprKind::JsonQuery(Box::new(query)))
    }

    pub(super) fn json_object(&mut self) -> Parse<ExprKind> {
        let mut object =
            JsonObject { members: Vec::new(), on_null: None, unique_keys: None, returning: self.only_returning()? };
        if !self.at(RightParen) {
            object.members = self.list(Self::json_member)?;
            object.on_null = self.json_on_null()?;
            object.unique_keys = self.pick(&[(WITH, true), (WITHOUT, false)]);
            if object.unique_keys.is_some() {
                self.expect(UNIQUE)?;
                self.eat(KEYS);
            }
            object.returning = self.json_returning()?;
        }
        Ok(ExprKind::JsonObject(Box::new(object)))
    }

    pub(super) fn json_array(&mut self) -> Parse<ExprKind> {
        let mut array = JsonArray { elements: Vec::new(), on_null: None, returning: self.only_returning()? };
        if !self.at(RightParen) {
            array.elements = self.list(Self::json_input)?;
            array.on_null = self.json_on_null()?;
            array.returning = self.json_returning()?;
        }
        Ok(ExprKind::JsonArray(Box::new(array)))
    }

    /// A RETURNING clause with nothing before or after it, as opposed to a column of that name.
    fn only_returning(&mut self) -> Parse<Option<JsonReturning>> {
        if !self.at(RETURNING) {
            return Ok(None);
        }
        let returning = self.attempt(|parser| {
            let returning = parser.json_returning()?;
            if parser.at(RightParen) { Ok(returning) } else { Err(parser.expected(RightParen.describe())) }
        })?;
        Ok(returning.flatten())
    }

    fn json_member(&mut self) -> Parse<JsonMember> {
        let start = self.start;
        let after_keyword = self.attempt(|parser| {
            parser.expect(KEY)?;
            let key = parser.expression()?;
            parser.expect(VALUE).map(|()| key)
        })?;
        let key = match after_keyword {
            Some(key) => key,
            None => {
                let key = self.expression()?;
                self.expect_one(&[(Colon, ()), (VALUE, ())], "':' or VALUE")?;
                key
            }
        };
        Ok(JsonMember { key, value: self.json_input()?, span: self.since(start) })
    }

    fn json_on_null(&mut self) -> Parse<Option<JsonOnNull>> {
        let on_null = self.pick(&[(NULL, JsonOnNull::Null), (ABSENT, JsonOnNull::Absent)]);
        on_null.map(|on_null| self.expect_all(&[ON, NULL]).map(|()| on_null)).transpose()
    }

    fn json_path_call(&mut self) -> Parse<JsonPathCall> {
        let start = self.start;
        let input = self.json_input()?;
        self.expect(Comma)?;
        let path = self.string()?;
        let path_name = self.after(&[AS], Self::ident)?;
        let passing = self.list_after(&[PASSING], |parser| {
            let start = parser.start;
            let input = parser.json_input()?;
            parser.expect(AS)?;
            Ok(JsonPathArgument { input, name: parser.ident()?, span: parser.since(start) })
        })?;
        Ok(JsonPathCall { input, path, path_name, passing, span: self.since(start) })
    }

    fn json_input(&mut self) -> Parse<JsonInput> {
        let start = self.start;
        Ok(JsonInput { value: self.expression()?, format: self.json_format()?, span: self.since(start) })
    }

    fn json_format(&mut self) -> Parse<Option<JsonFormat>> {
        let encodings = [(UTF8, JsonFormat::Utf8), (UTF16, JsonFormat::Utf16), (UTF32, JsonFormat::Utf32)];
        self.after(&[FORMAT, JSON], |parser| {
            if parser.eat(ENCODING) {
                parser.expect_one(&encodings, "UTF8, UTF16 or UTF32")
            } else {
                Ok(JsonFormat::Json)
            }
        })
    }

    fn json_returning(&mut self) -> Parse<Option<JsonReturning>> {
        self.after(&[RETURNING], |parser| {
            Ok(JsonReturning { data_type: parser.data_type()?, format: parser.json_format()? })
        })
    }

    fn json_query_options(&mut self) -> Parse<JsonQueryOptions> {
        let wrapper = if self.eat(WITH) {
            let written =
                self.pick(&[(CONDITIONAL, JsonWrapper::Conditional), (UNCONDITIONAL, JsonWrapper::Unconditional)]);
            written.or(Some(JsonWrapper::Unconditional))
        } else {
            self.eat(WITHOUT).then_some(JsonWrapper::Without)
        };
        if wrapper.is_some() {
            self.eat(ARRAY);
            self.expect(WRAPPER)?;
        }
        let quotes = self.pick(&[(KEEP, JsonQuotes::Keep), (OMIT, JsonQuotes::Omit)]);
        if quotes.is_some() {
            self.expect(QUOTES)?;
            self.eat_all(&[ON, SCALAR, STRING]);
        }
        let (on_empty, on_error) = self.on_empty_and_error(|parser| {
            if !parser.eat(EMPTY) {
                return Ok(parser.pick(&[(ERROR, JsonQueryBehavior::Error), (NULL, JsonQueryBehavior::Null)]));
            }
            let shapes = [(ARRAY, JsonQueryBehavior::EmptyArray), (OBJECT, JsonQueryBehavior::EmptyObject)];
            parser.expect_one(&shapes, "ARRAY or OBJECT").map(Some)
        })?;
        Ok(JsonQueryOptions { wrapper, quotes, on_empty, on_error })
    }

    fn json_value_behavior(&mut self) -> Parse<Option<JsonValueBehavior>> {
        if self.eat(ERROR) {
            return Ok(Some(JsonValueBehavior::Error));
        }
        if self.eat(NULL) {
            return Ok(Some(JsonValueBehavior::Null));
        }
        self.after(&[DEFAULT], |parser| parser.expression().map(JsonValueBehavior::Default))
    }

    /// `[behavior ON EMPTY] [behavior ON ERROR]`
    fn on_empty_and_error<T>(&mut self, behavior: fn(&mut Self) -> Parse<Option<T>>) -> Parse<(Option<T>, Option<T>)> {
        let Some(first) = behavior(self)? else { return Ok((None, None)) };
        self.expect(ON)?;
        if self.expect_one(&[(EMPTY, false), (ERROR, true)], "EMPTY or ERROR")? {
            return Ok((None, Some(first)));
        }
        let second = behavior(self)?;
        if second.is_some() {
            self.expect_all(&[ON, ERROR])?;
        }
        Ok((Some(first), second))
    }

    pub(super) fn json_table(&mut self) -> Parse<Box<JsonTable>> {
        let call = self.json_path_call()?;
        let columns = self.json_columns()?;
        let plan = self.after(&[PLAN], |parser| {
            if parser.eat(DEFAULT) {
                parser.in_parens(Self::json_default_plan)
            } else {
                parser.in_parens(Self::json_plan)
            }
        })?;
        let on_error = self.pick(&[(ERROR, JsonTableBehavior::Error), (EMPTY, JsonTableBehavior::Empty)]);
        if on_error.is_some() {
            self.expect_all(&[ON, ERROR])?;
        }
        Ok(Box::new(JsonTable { call, columns, plan, on_error }))
    }

    fn json_columns(&mut self) -> Parse<Vec<JsonColumn>> {
        self.expect(COLUMNS)?;
        self.list_in_parens(|parser| {
            let start = parser.start;
            Ok(JsonColumn { kind: parser.nested(Self::json_column)?, span: parser.since(start) })
        })
    }

    fn json_column(&mut self) -> Parse<JsonColumnKind> {
        if self.at(NESTED) && matches!((self.peek(1), self.peek(2)), (Str | UnicodeStr, _) | (PATH, Str | UnicodeStr)) {
            self.advance();
            self.eat(PATH);
            let (path, path_name) = (self.string()?, self.after(&[AS], Self::ident)?);
            return Ok(JsonColumnKind::Nested { path, path_name, columns: self.json_columns()? });
        }
        let name = self.ident()?;
        if self.eat_all(&[FOR, ORDINALITY]) {
            return Ok(JsonColumnKind::Ordinality(name));
        }
        let data_type = self.data_type()?;
        let format = self.json_format()?;
        let path = self.after(&[PATH], Self::string)?;
        if let Some(format) = format {
            return Ok(JsonColumnKind::Query { name, data_type, format, path, options: self.json_query_options()? });
        }
        let (on_empty, on_error) = self.on_empty_and_error(Self::json_value_behavior)?;
        Ok(JsonColumnKind::Value { name, data_type, path, on_empty, on_error })
    }

    fn json_default_plan(&mut self) -> Parse<JsonPlan> {
        let (joins, siblings) = ([(OUTER, true), (INNER, false)], [(UNION, true), (CROSS, false)]);
        let start = self.start;
        let (outer, union) = if let Some(outer) = self.pick(&joins) {
            (outer, self.after(&[Comma], |parser| parser.expect_one(&siblings, "UNION or CROSS"))?.unwrap_or(true))
        } else {
            let union = self.expect_one(&siblings, "OUTER, INNER, UNION or CROSS")?;
            (self.after(&[Comma], |parser| parser.expect_one(&joins, "OUTER or INNER"))?.unwrap_or(true), union)
        };
        Ok(JsonPlan { kind: JsonPlanKind::Default { outer, union }, span: self.since(start) })
    }

    fn json_plan(&mut self) -> Parse<JsonPlan> {
        let start = self.start;
        if self.name_at(0) && matches!(self.peek(1), OUTER | INNER) {
            let parent = self.ident()?;
            let outer = self.pick(&[(OUTER, true), (INNER, false)]) == Some(true);
            let kind = JsonPlanKind::Join { parent, outer, child: Box::new(self.json_plan_primary()?) };
            return Ok(JsonPlan { kind, span: self.since(start) });
        }
        let parenthesized = self.at(LeftParen);
        let first = self.json_plan_primary()?;
        let operator = self.kind;
        if !matches!(operator, UNION | CROSS) {
            return if parenthesized { Err(self.expected("UNION or CROSS")) } else { Ok(first) };
        }
        let mut siblings = vec![first];
        while self.eat(operator) {
            siblings.push(self.json_plan_primary()?);
        }
        let kind = if operator == UNION { JsonPlanKind::Union(siblings) } else { JsonPlanKind::Cross(siblings) };
        Ok(JsonPlan { kind, span: self.since(start) })
    }

    fn json_plan_primary(&mut self) -> Parse<JsonPlan> {
        if self.at(LeftParen) {
            return self.nested(|parser| parser.in_parens(Self::json_plan));
        }
        self.ident().map(|name| JsonPlan { span: name.span, kind: JsonPlanKind::Leaf(name) })
    }
}
