//! Trino's error names.

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The kind of an error, as a Trino client would see it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            /// The `errorName` of Trino's client protocol.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    AlreadyExists = "ALREADY_EXISTS",
    AmbiguousFunctionCall = "AMBIGUOUS_FUNCTION_CALL",
    AmbiguousName = "AMBIGUOUS_NAME",
    AmbiguousReturnType = "AMBIGUOUS_RETURN_TYPE",
    CatalogNotFound = "CATALOG_NOT_FOUND",
    ColumnAlreadyExists = "COLUMN_ALREADY_EXISTS",
    ColumnNotFound = "COLUMN_NOT_FOUND",
    ColumnTypeUnknown = "COLUMN_TYPE_UNKNOWN",
    ConfigurationInvalid = "CONFIGURATION_INVALID",
    DivisionByZero = "DIVISION_BY_ZERO",
    DuplicateColumnName = "DUPLICATE_COLUMN_NAME",
    DuplicateNamedQuery = "DUPLICATE_NAMED_QUERY",
    DuplicateParameterName = "DUPLICATE_PARAMETER_NAME",
    DuplicateProperty = "DUPLICATE_PROPERTY",
    DuplicateRangeVariable = "DUPLICATE_RANGE_VARIABLE",
    DuplicateWindowName = "DUPLICATE_WINDOW_NAME",
    ExpressionNotAggregate = "EXPRESSION_NOT_AGGREGATE",
    ExpressionNotConstant = "EXPRESSION_NOT_CONSTANT",
    ExpressionNotInDistinct = "EXPRESSION_NOT_IN_DISTINCT",
    ExpressionNotScalar = "EXPRESSION_NOT_SCALAR",
    FunctionImplementationError = "FUNCTION_IMPLEMENTATION_ERROR",
    FunctionImplementationMissing = "FUNCTION_IMPLEMENTATION_MISSING",
    FunctionNotAggregate = "FUNCTION_NOT_AGGREGATE",
    FunctionNotFound = "FUNCTION_NOT_FOUND",
    FunctionNotWindow = "FUNCTION_NOT_WINDOW",
    GenericInsufficientResources = "GENERIC_INSUFFICIENT_RESOURCES",
    GenericInternalError = "GENERIC_INTERNAL_ERROR",
    GenericUserError = "GENERIC_USER_ERROR",
    InvalidArguments = "INVALID_ARGUMENTS",
    InvalidCastArgument = "INVALID_CAST_ARGUMENT",
    InvalidColumnReference = "INVALID_COLUMN_REFERENCE",
    InvalidCopartitioning = "INVALID_COPARTITIONING",
    InvalidFunctionArgument = "INVALID_FUNCTION_ARGUMENT",
    InvalidLabel = "INVALID_LABEL",
    InvalidLimitClause = "INVALID_LIMIT_CLAUSE",
    InvalidLiteral = "INVALID_LITERAL",
    InvalidNavigationNesting = "INVALID_NAVIGATION_NESTING",
    InvalidOrderBy = "INVALID_ORDER_BY",
    InvalidParameterUsage = "INVALID_PARAMETER_USAGE",
    InvalidPartitionBy = "INVALID_PARTITION_BY",
    InvalidPath = "INVALID_PATH",
    InvalidPatternRecognitionFunction = "INVALID_PATTERN_RECOGNITION_FUNCTION",
    InvalidPrivilege = "INVALID_PRIVILEGE",
    InvalidProcedureArgument = "INVALID_PROCEDURE_ARGUMENT",
    InvalidProcessingMode = "INVALID_PROCESSING_MODE",
    InvalidRange = "INVALID_RANGE",
    InvalidRecursiveReference = "INVALID_RECURSIVE_REFERENCE",
    InvalidRowPattern = "INVALID_ROW_PATTERN",
    InvalidSessionProperty = "INVALID_SESSION_PROPERTY",
    InvalidTableFunctionInvocation = "INVALID_TABLE_FUNCTION_INVOCATION",
    InvalidTableProperty = "INVALID_TABLE_PROPERTY",
    InvalidView = "INVALID_VIEW",
    InvalidWindowFrame = "INVALID_WINDOW_FRAME",
    InvalidWindowMeasure = "INVALID_WINDOW_MEASURE",
    InvalidWindowReference = "INVALID_WINDOW_REFERENCE",
    MismatchedColumnAliases = "MISMATCHED_COLUMN_ALIASES",
    MissingArgument = "MISSING_ARGUMENT",
    MissingCatalogName = "MISSING_CATALOG_NAME",
    MissingColumnAliases = "MISSING_COLUMN_ALIASES",
    MissingColumnName = "MISSING_COLUMN_NAME",
    MissingGroupBy = "MISSING_GROUP_BY",
    MissingOrderBy = "MISSING_ORDER_BY",
    MissingOver = "MISSING_OVER",
    MissingReturn = "MISSING_RETURN",
    MissingReturnType = "MISSING_RETURN_TYPE",
    MissingRowPattern = "MISSING_ROW_PATTERN",
    MissingSchemaName = "MISSING_SCHEMA_NAME",
    MissingVariableDefinitions = "MISSING_VARIABLE_DEFINITIONS",
    NestedAggregation = "NESTED_AGGREGATION",
    NestedRecursive = "NESTED_RECURSIVE",
    NestedRowPatternRecognition = "NESTED_ROW_PATTERN_RECOGNITION",
    NestedWindow = "NESTED_WINDOW",
    NotFound = "NOT_FOUND",
    NotSupported = "NOT_SUPPORTED",
    NullTreatmentNotAllowed = "NULL_TREATMENT_NOT_ALLOWED",
    NumericValueOutOfRange = "NUMERIC_VALUE_OUT_OF_RANGE",
    OperatorNotFound = "OPERATOR_NOT_FOUND",
    PermissionDenied = "PERMISSION_DENIED",
    ProcedureNotFound = "PROCEDURE_NOT_FOUND",
    QueryRejected = "QUERY_REJECTED",
    QueryTextTooLarge = "QUERY_TEXT_TOO_LARGE",
    SchemaAlreadyExists = "SCHEMA_ALREADY_EXISTS",
    SchemaNotEmpty = "SCHEMA_NOT_EMPTY",
    SchemaNotFound = "SCHEMA_NOT_FOUND",
    StackOverflow = "STACK_OVERFLOW",
    SyntaxError = "SYNTAX_ERROR",
    TableAlreadyExists = "TABLE_ALREADY_EXISTS",
    TableHasNoColumns = "TABLE_HAS_NO_COLUMNS",
    TableNotFound = "TABLE_NOT_FOUND",
    TooManyArguments = "TOO_MANY_ARGUMENTS",
    TooManyGroupingSets = "TOO_MANY_GROUPING_SETS",
    TypeMismatch = "TYPE_MISMATCH",
    TypeNotFound = "TYPE_NOT_FOUND",
    ViewIsRecursive = "VIEW_IS_RECURSIVE",
    ViewIsStale = "VIEW_IS_STALE",
}
