//! Tokens and keywords.

use plansight_base::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

macro_rules! token_kinds {
    (
        symbols { $($symbol:ident = $symbol_text:literal,)* }
        classes { $($(#[$doc:meta])* $class:ident = $class_text:literal,)* }
        unreserved { $($unreserved:ident)* }
        reserved { $($reserved:ident)* }
    ) => {
        /// What a token is. A keyword's variant is spelled as the keyword.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum TokenKind {
            $($symbol,)*
            $($(#[$doc])* $class,)*
            $($unreserved,)*
            $($reserved,)*
        }

        const KEYWORDS: &[TokenKind] = &[$(TokenKind::$unreserved,)* $(TokenKind::$reserved,)*];
        const FIRST_RESERVED: TokenKind = [$(TokenKind::$reserved,)*][0];

        impl TokenKind {
            /// A keyword's spelling, a symbol in quotes, or a description of any other kind.
            pub const fn describe(self) -> &'static str {
                match self {
                    $(Self::$symbol => concat!("'", $symbol_text, "'"),)*
                    $(Self::$class => $class_text,)*
                    $(Self::$unreserved => stringify!($unreserved),)*
                    $(Self::$reserved => stringify!($reserved),)*
                }
            }
        }
    };
}

// The order matters: all that can be a name is one range, from `QuotedName` to the last unreserved keyword.
token_kinds! {
    symbols {
        LeftParen = "(", RightParen = ")", LeftBracket = "[", RightBracket = "]", LeftBrace = "{", RightBrace = "}",
        LeftExclusion = "{-", RightExclusion = "-}", Comma = ",", Dot = ".", Semicolon = ";", Colon = ":",
        DoubleColon = "::", Arrow = "->", FatArrow = "=>", Equals = "=", NotEquals = "<>", Less = "<",
        LessOrEquals = "<=", Greater = ">", GreaterOrEquals = ">=", Plus = "+", Minus = "-", Star = "*", Slash = "/",
        Percent = "%", Bar = "|", DoubleBar = "||", Question = "?", Caret = "^", Dollar = "$", AtSign = "@",
        // Not in Trino.
        Ampersand = "&", Tilde = "~", NullSafeEquals = "<=>", PipeArrow = "|>",
    }
    classes {
        Eof = "the end of the statement",
        /// A character that starts no token, such as a quote that is never closed.
        Unrecognized = "an unknown character",
        /// From `--` up to, and without, the end of the line.
        LineComment = "a comment",
        BlockComment = "a comment",
        Integer = "an integer",
        Decimal = "a decimal number",
        Double = "a floating-point number",
        /// Not in Trino, like the next two: `1L`.
        SuffixedNumber = "a number",
        /// What follows the first word of a command that is not SQL, such as `SET` or `ADD JAR`.
        FreeText = "the text of a command",
        /// A command that starts with `!`. It needs no semicolon.
        ShellLine = "a shell command",
        Str = "a string",
        UnicodeStr = "a Unicode string",
        BinaryStr = "a binary string",
        DollarStr = "a body between $$",
        QuotedName = "a quoted name",
        BackquotedName = "a name in backquotes",
        /// A word that starts with a digit, such as `1x`.
        DigitName = "a name that starts with a digit",
        /// A name without quotes that is no keyword.
        Word = "a name",
    }
    unreserved {
        ABSENT ADD ADMIN AFTER ALL ANALYZE ANY ARRAY ASC ASYMMETRIC AT AUTHORIZATION AUTO BEGIN BERNOULLI BOTH BRANCH
        BRANCHES CALL CALLED CASCADE CATALOG CATALOGS COLUMN COLUMNS COMMENT COMMIT COMMITTED CONDITIONAL COPARTITION
        CORRESPONDING COUNT CURRENT DATA DAY DECLARE DEFAULT DEFINE DEFINER DENY DESC DESCRIPTOR DETERMINISTIC
        DISTRIBUTED DO DOUBLE ELSEIF EMPTY ENCODING ERROR EXCLUDING EXECUTE EXPLAIN FAIL FAST FETCH FILTER FINAL FIRST
        FOLLOWING FORMAT FORWARD FUNCTION FUNCTIONS GRACE GRANT GRANTED GRANTS GRAPHVIZ GROUPS HOUR IF IGNORE
        IMMEDIATE INCLUDING INITIAL INLINE INPUT INTERVAL INVOKER IO ISOLATION ITERATE JSON KEEP KEY KEYS LANGUAGE
        LAST LATERAL LEADING LEAVE LEVEL LIMIT LOCAL LOGICAL LOOP MAP MATCH MATCHED MATCHES MATCH_RECOGNIZE
        MATERIALIZED MEASURES MERGE MINUTE MONTH NEAREST NESTED NEXT NFC NFD NFKC NFKD NO NONE NULLS OBJECT OF OFFSET
        OMIT ONE ONLY OPTION ORDINALITY OUTPUT OVER OVERFLOW OVERLAY PARTIAL PARTITION PASSING PAST PATH PATTERN PER
        PERIOD PERMUTE PLACING PLAN POSITION PRECEDING PRECISION PRIVILEGES PROPERTIES PRUNE QUOTES RANGE READ REFRESH
        RENAME REPEAT REPEATABLE REPLACE RESET RESPECT RESTRICT RETURN RETURNING RETURNS REVOKE ROLE ROLES ROLLBACK
        ROW ROWS RUNNING SCALAR SCHEMA SCHEMAS SECOND SECURITY SEEK SERIALIZABLE SESSION SET SETS SHOW SIMPLE SOME
        STALE START STATS STRING SUBSET SUBSTRING SYMMETRIC SYSTEM TABLES TABLESAMPLE TEXT TIES TIME TIMESTAMP TO
        TRAILING TRANSACTION TRUNCATE TRY_CAST TYPE UNBOUNDED UNCOMMITTED UNCONDITIONAL UNIQUE UNKNOWN UNMATCHED UNTIL
        UPDATE USE USER UTF16 UTF32 UTF8 VALIDATE VALUE VERBOSE VERSION VIEW WHILE WINDOW WITHIN WITHOUT WORK WRAPPER
        WRITE YEAR ZONE
    }
    reserved {
        ALTER AND AS BETWEEN BY CASE CAST CONSTRAINT CREATE CROSS CUBE CURRENT_CATALOG CURRENT_DATE CURRENT_PATH
        CURRENT_ROLE CURRENT_SCHEMA CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER DEALLOCATE DELETE DESCRIBE DISTINCT
        DROP ELSE END ESCAPE EXCEPT EXISTS EXTRACT FALSE FOR FROM FULL GROUP GROUPING HAVING IN INNER INSERT INTERSECT
        INTO IS JOIN JSON_ARRAY JSON_EXISTS JSON_OBJECT JSON_QUERY JSON_TABLE JSON_VALUE LEFT LIKE LISTAGG LOCALTIME
        LOCALTIMESTAMP NATURAL NORMALIZE NOT NULL ON OR ORDER OUTER PREPARE RECURSIVE RIGHT ROLLUP SELECT SKIP TABLE
        THEN TRIM TRUE UESCAPE UNION UNNEST USING VALUES WHEN WHERE WITH
    }
}

impl TokenKind {
    pub const fn is_keyword(self) -> bool {
        self as u16 > Self::Word as u16
    }

    pub const fn is_comment(self) -> bool {
        matches!(self, Self::LineComment | Self::BlockComment)
    }

    /// Whether some release takes the token as a name.
    pub const fn is_name(self) -> bool {
        Self::QuotedName as u16 <= self as u16 && (self as u16) < FIRST_RESERVED as u16
    }
}

/// Whether some release reserves `word`, so that it needs quotes to be a name everywhere.
pub fn is_reserved(word: &str) -> bool {
    let kind = classify_word(word.as_bytes(), 0, word.len());
    let reserved = !kind.is_name() || matches!(kind, TokenKind::AUTO | TokenKind::EXECUTE);
    reserved && kind.describe().eq_ignore_ascii_case(word)
}

/// A slot of the keyword table. An empty one has length 0.
#[derive(Clone, Copy)]
struct Slot {
    prefix: u64,
    length: u8,
    kind: TokenKind,
}

const SLOT_BITS: u32 = 11;
const SLOTS: usize = 1 << SLOT_BITS;

/// Setting this bit lowers a letter's case, and makes no two characters of a word alike otherwise.
const LOWER_CASE: u8 = 0x20;

static TABLE: [Slot; SLOTS] = {
    let mut table = [Slot { prefix: 0, length: 0, kind: TokenKind::Word }; SLOTS];
    let mut next = 0;
    while next < KEYWORDS.len() {
        let word = KEYWORDS[next].describe().as_bytes();
        let prefix = prefix_of(word);
        let mut index = first_slot(prefix);
        while table[index].length != 0 {
            index = (index + 1) % SLOTS;
        }
        table[index] = Slot { prefix, length: word.len() as u8, kind: KEYWORDS[next] };
        next += 1;
    }
    table
};

/// The first eight bytes of a word, in lower case.
const fn prefix_of(word: &[u8]) -> u64 {
    let mut prefix = [0; 8];
    let mut index = 0;
    while index < 8 && index < word.len() {
        prefix[index] = word[index] | LOWER_CASE;
        index += 1;
    }
    u64::from_le_bytes(prefix)
}

const fn first_slot(prefix: u64) -> usize {
    (prefix.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
}

/// The keyword that `text[start..end]` spells, or else `Word`.
#[inline]
pub(crate) fn classify_word(text: &[u8], start: usize, end: usize) -> TokenKind {
    let length = end - start;
    // Reading past the word and masking takes one load, where copying it would take a loop.
    let prefix = match text[start..].first_chunk() {
        Some(&bytes) => {
            let lowered = u64::from_le_bytes(bytes) | u64::from_le_bytes([LOWER_CASE; 8]);
            if length < 8 { lowered & ((1 << (8 * length)) - 1) } else { lowered }
        }
        None => prefix_of(&text[start..end]),
    };
    let mut index = first_slot(prefix);
    loop {
        let slot = &TABLE[index];
        if slot.length == 0 {
            return TokenKind::Word;
        }
        if slot.prefix == prefix
            && usize::from(slot.length) == length
            && (length <= 8 || slot.kind.describe().as_bytes()[8..].eq_ignore_ascii_case(&text[start + 8..end]))
        {
            return slot.kind;
        }
        index = (index + 1) % SLOTS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_keyword_is_found_in_either_case_and_no_longer_word_is() {
        for &keyword in KEYWORDS {
            let length = keyword.describe().len();
            for text in [keyword.describe().to_owned(), format!("{}x and more", keyword.describe().to_lowercase())] {
                assert_eq!(classify_word(text.as_bytes(), 0, length), keyword);
            }
            assert_eq!(classify_word(format!("{}_", keyword.describe()).as_bytes(), 0, length + 1), TokenKind::Word);
        }
    }

    #[test]
    fn a_word_is_reserved_if_any_release_reserves_it() {
        assert!(["select", "Current_Timestamp", "auto", "EXECUTE"].into_iter().all(is_reserved));
        assert!(!["limit", "orders", "", "sélect"].into_iter().any(is_reserved));
    }
}
