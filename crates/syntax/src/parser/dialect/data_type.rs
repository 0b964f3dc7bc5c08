//! Types.

use super::prelude::*;

impl Parser<'_> {
    /// A type, with any `NOT NULL` after it.
    pub(in crate::parser) fn dialect_type(&mut self) -> Parse<DataType> {
        let start = self.start;
        let mut data_type = DataType { kind: self.dialect_type_kind()?, span: self.since(start) };
        loop {
            if self.at_any(&["ARRAY", "MULTISET"]) {
                self.wrap()?;
                let kind =
                    DataTypeKind::Generic { name: self.word(), parameters: vec![TypeParameter::Type(data_type)] };
                data_type = DataType { kind, span: self.since(start) };
            } else if self.eat_any(&["COLLATE", "CHARACTER SET"]).is_some() {
                self.object_name()?;
            } else if self.at_words("NULL ON") || self.eat_any(&["NOT NULL", "NULL"]).is_none() {
                return Ok(data_type);
            }
        }
    }

    fn dialect_type_kind(&mut self) -> Parse<DataTypeKind> {
        let (start, keyword) = (self.start, self.kind);
        if !self.name_at(0) {
            return Err(self.expected("a type"));
        }
        let mut name = self.ident()?;
        if keyword == INTERVAL && self.unit_at(0) {
            return self.dialect_interval_qualifier().map(DataTypeKind::Interval);
        }
        if (name.is("STRUCT") || name.is("ROW") || name.is("STRUCTURED"))
            && matches!(self.kind, Less | LeftParen | NotEquals)
        {
            return self.fields().map(DataTypeKind::Row);
        }
        if keyword == DOUBLE {
            self.eat(PRECISION);
        } else if self.eat_words("VARYING") {
            name = made_name(if name.is("BINARY") { "VARBINARY" } else { "VARCHAR" }, self.since(start));
        }
        let mut parameters = Vec::new();
        if self.at(LeftParen) {
            parameters = self.list_in_parens(Self::dialect_type_parameter)?.into_iter().flatten().collect();
        } else if ["ARRAY", "MAP", "MULTISET", "UNIONTYPE"].iter().any(|word| name.is(word)) && self.eat(Less) {
            parameters = self.list(|parser| parser.data_type().map(TypeParameter::Type))?;
            self.expect(Greater)?;
        }

        if !matches!(keyword, TIME | TIMESTAMP) || parameters.len() > 1 {
            return Ok(DataTypeKind::Generic { name, parameters });
        }
        if self.eat_words("WITH LOCAL TIME ZONE") && keyword == TIMESTAMP {
            return Ok(DataTypeKind::Generic { name: made_name("timestamp_ltz", self.since(start)), parameters });
        }
        let with_time_zone = !self.eat_words("WITHOUT TIME ZONE") && self.eat_words("WITH TIME ZONE");
        let kind = if keyword == TIME { DateTimeKind::Time } else { DateTimeKind::Timestamp };
        Ok(DataTypeKind::DateTime { kind, precision: parameters.pop().map(Box::new), with_time_zone })
    }

    /// `None` for the strings of Flink's `RAW('class', 'serializer')`.
    fn dialect_type_parameter(&mut self) -> Parse<Option<TypeParameter>> {
        if self.eat(Str) { Ok(None) } else { self.type_parameter().map(Some) }
    }

    /// `<a: int, b string 'comment'>` or `(a int)`
    fn fields(&mut self) -> Parse<Vec<RowField>> {
        if self.eat(NotEquals) {
            return Ok(Vec::new());
        }
        let closer = self.expect_one(&[(Less, Greater), (LeftParen, RightParen)], "'<'")?;
        // The class of Flink's STRUCTURED.
        if self.eat(Str) && !self.at(closer) {
            self.expect(Comma)?;
        }
        let fields = if self.at(closer) { Vec::new() } else { self.list(Self::field)? };
        self.expect(closer).map(|()| fields)
    }

    fn field(&mut self) -> Parse<RowField> {
        let start = self.start;
        let name = if self.at(Integer) { self.word() } else { self.any_name()? };
        self.eat(Colon);
        let data_type = self.data_type()?;
        if self.eat(COMMENT) || self.at(Str) {
            self.string()?;
        }
        Ok(RowField { name: Some(name), data_type, span: self.since(start) })
    }
}
