//! SQL routines.

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn function(&mut self) -> Parse<Function> {
        let start = self.start;
        self.expect(FUNCTION)?;
        let (name, parameters) = (self.qualified_name()?, self.parameter_declarations()?);
        self.expect(RETURNS)?;
        let returns = self.data_type()?;
        let characteristics = self.characteristics()?;
        let body = if self.at(AS) { self.function_definition()? } else { self.sql_body()? };
        Ok(Function { name, parameters, returns, characteristics, body, span: self.since(start) })
    }

    pub(super) fn parameter_declarations(&mut self) -> Parse<Vec<ParameterDeclaration>> {
        self.any_in_parens(|parser| {
            let start = parser.start;
            // Unlike a row's field, a parameter takes its first word as a name whenever the rest is a type.
            let type_only = parser.at_type_of_several_words() && matches!(parser.peek(2), TIME | TO | LeftBracket);
            let name = (parser.name_at(0) && parser.name_at(1) && !type_only).then(|| parser.ident()).transpose()?;
            Ok(ParameterDeclaration { name, data_type: parser.data_type()?, span: parser.since(start) })
        })
    }

    pub(super) fn characteristics(&mut self) -> Parse<Vec<Characteristic>> {
        let mut characteristics = Vec::new();
        while let (start, Some(kind)) = (self.start, self.characteristic()?) {
            characteristics.push(Characteristic { kind, span: self.since(start) });
        }
        Ok(characteristics)
    }

    pub(super) fn characteristic(&mut self) -> Parse<Option<CharacteristicKind>> {
        Ok(Some(if self.at_label() {
            return Ok(None);
        } else if self.eat(LANGUAGE) {
            CharacteristicKind::Language(self.ident()?)
        } else if self.eat(DETERMINISTIC) {
            CharacteristicKind::Deterministic(true)
        } else if self.eat_all(&[NOT, DETERMINISTIC]) {
            CharacteristicKind::Deterministic(false)
        } else if self.eat_all(&[RETURNS, NULL, ON, NULL, INPUT]) {
            CharacteristicKind::ReturnsNullOnNullInput
        } else if self.eat_all(&[CALLED, ON, NULL, INPUT]) {
            CharacteristicKind::CalledOnNullInput
        } else if self.eat(SECURITY) {
            CharacteristicKind::Security(self.security()?)
        } else if self.eat(COMMENT) {
            CharacteristicKind::Comment(self.string()?)
        } else if self.at(WITH) {
            self.require(Feature::FUNCTION_PROPERTIES)?;
            CharacteristicKind::Properties(self.properties()?)
        } else {
            return Ok(None);
        }))
    }

    fn function_definition(&mut self) -> Parse<FunctionBody> {
        self.require(Feature::FUNCTION_DEFINITION)?;
        self.advance();
        let start = self.start;
        self.expect(DollarStr)?;
        let span = self.since(start);
        let value = Name::new(self.source(Span::new(span.start + 2, span.end - 2)));
        Ok(FunctionBody::Definition(StringLiteral { value, span }))
    }

    fn sql_body(&mut self) -> Parse<FunctionBody> {
        let body = self.control()?;
        if !matches!(body.kind, ControlKind::Return(_) | ControlKind::Block { .. }) {
            self.defer(body.span, "the body of a function starts with RETURN or BEGIN");
        }
        Ok(FunctionBody::Sql(body))
    }

    fn at_label(&self) -> bool {
        self.name_at(0) && self.peek(1) == Colon
    }

    fn control(&mut self) -> Parse<Control> {
        let start = self.start;
        Ok(Control { kind: self.nested(Self::control_kind)?, span: self.since(start) })
    }

    fn control_kind(&mut self) -> Parse<ControlKind> {
        let start = self.start;
        if self.at_label() {
            let label = self.ident()?;
            self.advance();
            self.loop_statement(Some(label))
        } else if matches!(self.kind, LOOP | WHILE | REPEAT) {
            self.loop_statement(None)
        } else if self.eat(RETURN) {
            self.value().map(ControlKind::Return)
        } else if self.eat(SET) {
            self.assignment().map(|assignment| ControlKind::Set { target: assignment.column, value: assignment.value })
        } else if self.eat(ITERATE) {
            self.ident().map(ControlKind::Iterate)
        } else if self.eat(LEAVE) {
            self.ident().map(ControlKind::Leave)
        } else if self.eat(IF) {
            let (branches, otherwise) = self.control_branches(start, ELSEIF, IF)?;
            Ok(ControlKind::If { branches, otherwise })
        } else if self.eat(CASE) {
            let operand = (!self.at(WHEN)).then(|| self.expression()).transpose()?;
            let start = self.start;
            self.expect(WHEN)?;
            let (branches, otherwise) = self.control_branches(start, WHEN, CASE)?;
            Ok(ControlKind::Case { operand, branches, otherwise })
        } else if self.eat(BEGIN) {
            self.block()
        } else {
            // Any name could have been a label.
            if self.name_at(0) {
                self.note(1, "':' after a label");
            }
            Err(self.expected("RETURN, BEGIN or another statement of a routine"))
        }
    }

    /// Reads from the first condition of an IF or a CASE to its end.
    fn control_branches(
        &mut self,
        mut start: u32,
        next: TokenKind,
        closer: TokenKind,
    ) -> Parse<(Vec<ControlBranch>, Vec<Control>)> {
        let mut branches = Vec::new();
        loop {
            let condition = self.expression()?;
            self.expect(THEN)?;
            branches.push(ControlBranch { condition, body: self.controls()?, span: self.since(start) });
            start = self.start;
            if !self.eat(next) {
                break;
            }
        }
        let otherwise = self.after(&[ELSE], Self::controls)?.unwrap_or_default();
        self.expect_all(&[END, closer]).map(|()| (branches, otherwise))
    }

    fn block(&mut self) -> Parse<ControlKind> {
        let mut declarations = Vec::new();
        while self.at(DECLARE) && !self.at_label() {
            let start = self.advance().start;
            let (names, data_type) = (self.list(Self::ident)?, self.data_type()?);
            let default = self.after(&[DEFAULT], Self::value)?;
            declarations.push(VariableDeclaration { names, data_type, default, span: self.since(start) });
            self.expect(Semicolon)?;
        }
        let body = if self.at(END) { Vec::new() } else { self.controls()? };
        self.expect(END).map(|()| ControlKind::Block { declarations, body })
    }

    fn loop_statement(&mut self, label: Option<Ident>) -> Parse<ControlKind> {
        let keyword = self.expect_one(&[(LOOP, LOOP), (WHILE, WHILE), (REPEAT, REPEAT)], "LOOP, WHILE or REPEAT")?;
        let kind = match keyword {
            LOOP => ControlKind::Loop { label, body: self.controls()? },
            WHILE => {
                let condition = self.expression()?;
                self.expect(DO)?;
                ControlKind::While { label, condition, body: self.controls()? }
            }
            _ => {
                let body = self.controls()?;
                self.expect(UNTIL)?;
                ControlKind::Repeat { label, body, until: self.expression()? }
            }
        };
        self.expect_all(&[END, keyword]).map(|()| kind)
    }

    /// One or more statements, each with its semicolon.
    fn controls(&mut self) -> Parse<Vec<Control>> {
        let mut controls = Vec::new();
        loop {
            controls.push(self.control()?);
            self.expect(Semicolon)?;
            if matches!(self.kind, END | ELSE | WHEN | ELSEIF | UNTIL | Eof) && !self.at_label() {
                if self.name_at(0) {
                    self.note(1, "':' after a label");
                }
                return Ok(controls);
            }
        }
    }
}
