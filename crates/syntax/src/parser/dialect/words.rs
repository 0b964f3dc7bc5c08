//! Keywords matched by their text, what can be a name, and the nodes that stand for other phrases.

use super::prelude::*;
use crate::lexer::DialectLexer;
use crate::profile::Profile;
use crate::token::Token;

/// Words that are taken for a column only if what follows leaves no doubt, even where they are not reserved. So
/// `SELECT a, FROM t` is an error, and not a column with an alias.
const CLAUSE_WORDS: &[TokenKind] = &[
    AND, AS, BETWEEN, BY, DISTINCT, ELSE, EXCEPT, FROM, HAVING, IN, INTERSECT, IS, JOIN, ON, OR, SELECT, THEN, UNION,
    USING, WHEN, WHERE, WITH,
];

const JOIN_WORDS: &[TokenKind] = &[LEFT, RIGHT, FULL, INNER, OUTER, CROSS, NATURAL];

/// The tokens that are no comments, and `Eof`. The set operator MINUS becomes EXCEPT.
#[inline(never)]
pub(in crate::parser) fn tokens(text: &str, profile: &'static Profile, is_statement: bool) -> Vec<Token> {
    let mut lexer = DialectLexer::new(text, profile, is_statement);
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 4 + 2);
    while tokens.last().is_none_or(|token| token.kind != Eof) {
        tokens.push(lexer.next_significant());
    }
    for index in 0..tokens.len() {
        if tokens[index].kind == Word && text[tokens[index].span.range()].eq_ignore_ascii_case("MINUS") {
            let next = tokens[index + 1..].iter().find(|token| token.kind != LeftParen);
            if next.is_some_and(|next| matches!(next.kind, SELECT | ALL | DISTINCT | VALUES | TABLE | WITH)) {
                tokens[index].kind = EXCEPT;
            }
        }
    }
    tokens
}

pub(super) fn dialect(statement: DialectStatement) -> StatementKind {
    StatementKind::Dialect(Box::new(statement))
}

/// A name that the text implies but does not spell.
pub(super) fn made_name(text: &str, span: Span) -> Ident {
    Ident { text: Name::new(text), quoted: false, span }
}

impl<'a> Parser<'a> {
    pub(in crate::parser) fn allows(&self, phrase: Phrase) -> bool {
        self.profile.has(phrase)
    }

    /// The text of the token `ahead` of this one if it is a word without quotes, or else nothing.
    pub(super) fn word_at(&self, ahead: usize) -> &'a str {
        if self.peek(ahead) >= Word { self.source(self.token_at(ahead).span) } else { "" }
    }

    /// How far ahead the token after `phrase` is, if its words start `ahead` of this token.
    pub(super) fn past_words(&self, ahead: usize, phrase: &str) -> Option<usize> {
        let (mut ahead, mut rest) = (ahead, phrase);
        loop {
            let word = self.word_at(ahead);
            let (head, tail) = rest.split_at_checked(word.len())?;
            if word.is_empty() || !head.eq_ignore_ascii_case(word) {
                return None;
            }
            ahead += 1;
            if tail.is_empty() {
                return Some(ahead);
            }
            rest = tail.strip_prefix(' ')?;
        }
    }

    pub(in crate::parser) fn words_at(&self, ahead: usize, phrase: &str) -> bool {
        self.past_words(ahead, phrase).is_some()
    }

    pub(super) fn at_words(&self, phrase: &str) -> bool {
        self.words_at(0, phrase)
    }

    pub(super) fn at_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.at_words(phrase))
    }

    /// Whether `phrase` is next, and a parenthesis opens after it.
    pub(super) fn at_opening(&self, phrase: &str) -> bool {
        self.past_words(0, phrase).is_some_and(|after| self.peek(after) == LeftParen)
    }

    pub(in crate::parser) fn eat_words(&mut self, phrase: &str) -> bool {
        self.past_words(0, phrase).map(|count| self.skip(count)).is_some()
    }

    /// Consumes the first of `phrases` that is next.
    pub(super) fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat_words(phrase))
    }

    pub(in crate::parser) fn expect_words(&mut self, phrase: &'static str) -> Parse<()> {
        phrase.split(' ').try_for_each(|word| if self.eat_words(word) { Ok(()) } else { Err(self.expected(word)) })
    }

    /// Whether the token `ahead` of this one touches the one after it.
    pub(super) fn touches_next(&self, ahead: usize) -> bool {
        self.token_at(ahead).span.end == self.token_at(ahead + 1).span.start
    }

    pub(super) fn at_end(&self) -> bool {
        matches!(self.kind, Eof | Semicolon)
    }

    pub(super) fn at_variable(&self) -> bool {
        self.word_at(0).contains("${")
    }

    /// Whether the token can be a name where nothing else may stand.
    pub(super) fn can_name(&self, ahead: usize) -> bool {
        let kind = self.peek(ahead);
        kind.is_name() || (kind.is_keyword() && !self.profile.reserved.contains(&kind))
    }

    /// Whether the token is a name where an operand or a table must start.
    pub(super) fn starts_name(&self, ahead: usize) -> bool {
        let (kind, next) = (self.peek(ahead), self.peek(ahead + 1));
        let is_plain = if CLAUSE_WORDS.contains(&kind) {
            let is_table =
                kind == FROM && ahead == 0 && self.position > 0 && self.tokens[self.position - 1].kind == FROM;
            is_table
                || matches!(
                    next,
                    Comma
                        | RightParen
                        | FROM
                        | AS
                        | Dot
                        | IS
                        | Equals
                        | NotEquals
                        | Less
                        | LessOrEquals
                        | Greater
                        | GreaterOrEquals
                )
        } else {
            !matches!(next, BY | INTO) && (next != JOIN || !JOIN_WORDS.contains(&kind))
        };
        kind.is_name() || (is_plain && self.can_name(ahead))
    }

    /// A name in quotes, or a keyword that Trino reserves.
    pub(in crate::parser) fn dialect_ident(&mut self) -> Parse<Ident> {
        if !self.at(QuotedName) {
            return if self.can_name(0) { Ok(self.word()) } else { Err(self.expected(Word.describe())) };
        }
        let span = self.advance();
        let source = self.source(span);
        let doubled = if source.starts_with('`') { "``" } else { "\"\"" };
        Ok(Ident { text: crate::parser::literal::unquote(source, doubled), quoted: true, span })
    }

    /// A name where even a reserved word is one, as after a dot.
    pub(super) fn any_name(&mut self) -> Parse<Ident> {
        if self.kind >= Word && self.kind != NOT { Ok(self.word()) } else { self.ident() }
    }

    /// The name of a table or another stored object.
    pub(super) fn object_name(&mut self) -> Parse<QualifiedName> {
        let start = self.start;
        let mut parts = Vec::with_capacity(2);
        while parts.is_empty() || (self.peek(1) != Star && self.eat(Dot)) {
            if self.at_identifier_clause() {
                parts.extend(self.identifier_clause()?);
            } else if !parts.is_empty() {
                parts.push(self.any_name()?);
            } else if self.starts_name(0) {
                parts.push(self.ident()?);
            } else {
                return Err(self.expected(Word.describe()));
            }
        }
        Ok(QualifiedName { parts, span: self.since(start) })
    }

    /// Whether a name is next that does not start the next clause.
    pub(super) fn at_bare_alias(&self) -> bool {
        if self.kind.is_name() {
            return !self.at_clause();
        }
        // A keyword is one only where it cannot be the start of a clause that was cut short.
        let is_clause_word = CLAUSE_WORDS.contains(&self.kind) || matches!(self.kind, LEFT | RIGHT | FULL | CROSS);
        matches!(self.peek(1), Comma | RightParen | FROM | WHERE | ON) && self.can_name(0) && !is_clause_word
    }

    pub(super) fn optional_alias(&mut self) -> Parse<Option<Ident>> {
        (self.eat(AS) || self.at_bare_alias()).then(|| self.ident()).transpose()
    }

    /// Whether a word that could be a name starts a clause.
    pub(super) fn at_clause(&self) -> bool {
        let next = self.peek(1);
        match self.kind {
            _ if next == BY => true,
            LIMIT | OFFSET => self.starts_operand(1),
            FETCH => matches!(next, FIRST | NEXT),
            WINDOW => self.can_name(1) && self.peek(2) == AS,
            LATERAL => next == VIEW,
            TABLESAMPLE => matches!(next, LeftParen | BERNOULLI | SYSTEM) || self.words_at(1, "SUBSTITUTE"),
            MATCH_RECOGNIZE => next == LeftParen,
            ROW => next == FORMAT,
            MAP => self.at_script(),
            Word => {
                self.at_script()
                    || (self.at_words("QUALIFY") && self.starts_operand(1))
                    || (self.at_words("WATERMARK") && self.allows(Phrase::Streams) && self.name_at(1) && next != LIMIT)
                    || self.at_any(&["SEMI JOIN", "ANTI JOIN", "ASOF JOIN", "APPROX NEAREST", "EXACT NEAREST"])
                    || self.at_opening("MATCH_CONDITION")
                    || self.at_pivot()
            }
            _ => false,
        }
    }

    /// A call that stands for an operator or a phrase.
    pub(super) fn made_call(&mut self, start: u32, name: &str, args: Vec<Expr>) -> Expr {
        let kind = self.call_kind(name, self.since(start), args);
        self.node(start, kind)
    }

    pub(super) fn call_kind(&self, name: &str, span: Span, args: Vec<Expr>) -> ExprKind {
        ExprKind::Call(plain_call(QualifiedName { parts: vec![made_name(name, span)], span }, args))
    }

    /// An expression that stands for the text under `span`.
    pub(super) fn made(&mut self, span: Span, kind: ExprKind) -> Expr {
        Expr { span, ..self.node(span.start, kind) }
    }

    /// The next word as a string, such as a unit.
    pub(super) fn word_as_string(&mut self) -> Parse<Expr> {
        let word = self.any_name()?;
        Ok(self.made(word.span, ExprKind::String(word.text)))
    }

    /// `a.b.c` as an expression.
    pub(super) fn reference(&mut self, name: QualifiedName) -> Parse<Expr> {
        let mut base: Option<Expr> = None;
        for part in name.parts {
            let span = name.span.to(part.span);
            let kind = match base {
                Some(base) => {
                    self.wrap()?;
                    ExprKind::Dereference { base: Box::new(base), field: Box::new(part) }
                }
                None => ExprKind::Identifier(part),
            };
            base = Some(self.made(span, kind));
        }
        base.ok_or_else(|| self.expected(Word.describe()))
    }

    /// Parses what the tree has no place for. It may hold no query, whose tables would be lost.
    pub(in crate::parser) fn discard<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<()> {
        let (first, queries) = (self.position, self.table_count);
        rule(self)?;
        if self.table_count == queries {
            return Ok(());
        }
        let span = self.since(self.tokens[first].span.start);
        Err(self.refuse(span, "a query that reads a table is not allowed here".to_owned(), None))
    }
}

pub(super) fn plain_call(name: QualifiedName, args: Vec<Expr>) -> Box<Call> {
    Box::new(Call {
        mode: None,
        name,
        distinct: false,
        star: None,
        args,
        arg_names: Vec::new(),
        order_by: None,
        filter: None,
        null_treatment: None,
        window: None,
    })
}
