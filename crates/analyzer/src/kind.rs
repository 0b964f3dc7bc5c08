//! What sort of statement it is, and what sorts of things it can touch.

macro_rules! named_enum {
    ($(#[$doc:meta])* $enum:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum {
            $($variant,)*
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As records spell it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

named_enum! {
    /// What runs. A statement inside a [`Wrapper`] has its own kind.
    StatementKind {
        Query = "query",
        Insert = "insert",
        Update = "update",
        Delete = "delete",
        Merge = "merge",
        Truncate = "truncate",
        Analyze = "analyze",
        TableExecute = "table_execute",
        Call = "call",
        CreateCatalog = "create_catalog",
        DropCatalog = "drop_catalog",
        CreateSchema = "create_schema",
        RenameSchema = "rename_schema",
        DropSchema = "drop_schema",
        CreateTable = "create_table",
        CreateTableAs = "create_table_as",
        RenameTable = "rename_table",
        DropTable = "drop_table",
        AddColumn = "add_column",
        RenameColumn = "rename_column",
        DropColumn = "drop_column",
        SetColumnType = "set_column_type",
        SetColumnDefault = "set_column_default",
        DropColumnDefault = "drop_column_default",
        DropNotNull = "drop_not_null",
        SetProperties = "set_properties",
        SetAuthorization = "set_authorization",
        Comment = "comment",
        CreateView = "create_view",
        RenameView = "rename_view",
        RefreshView = "refresh_view",
        DropView = "drop_view",
        CreateMaterializedView = "create_materialized_view",
        RenameMaterializedView = "rename_materialized_view",
        RefreshMaterializedView = "refresh_materialized_view",
        DropMaterializedView = "drop_materialized_view",
        CreateFunction = "create_function",
        DropFunction = "drop_function",
        CreateBranch = "create_branch",
        FastForwardBranch = "fast_forward_branch",
        DropBranch = "drop_branch",
        CreateRole = "create_role",
        DropRole = "drop_role",
        SetRole = "set_role",
        GrantRoles = "grant_roles",
        RevokeRoles = "revoke_roles",
        Grant = "grant",
        Deny = "deny",
        Revoke = "revoke",
        ShowCatalogs = "show_catalogs",
        ShowSchemas = "show_schemas",
        ShowTables = "show_tables",
        ShowColumns = "show_columns",
        ShowFunctions = "show_functions",
        ShowSession = "show_session",
        ShowCreate = "show_create",
        ShowStats = "show_stats",
        ShowGrants = "show_grants",
        ShowRoles = "show_roles",
        ShowRoleGrants = "show_role_grants",
        ShowBranches = "show_branches",
        Use = "use",
        SetSession = "set_session",
        ResetSession = "reset_session",
        SetSessionAuthorization = "set_session_authorization",
        ResetSessionAuthorization = "reset_session_authorization",
        SetPath = "set_path",
        SetTimeZone = "set_time_zone",
        StartTransaction = "start_transaction",
        Commit = "commit",
        Rollback = "rollback",
        Explain = "explain",
        Prepare = "prepare",
        Deallocate = "deallocate",
        DescribeInput = "describe_input",
        DescribeOutput = "describe_output",
        Load = "load",
        Export = "export",
        AddResource = "add_resource",
        Show = "show",
        Command = "command",
    }
}

named_enum! {
    /// A statement that runs another one.
    Wrapper {
        Execute = "execute",
        ExecuteImmediate = "execute_immediate",
        ExplainAnalyze = "explain_analyze",
    }
}

named_enum! {
    /// The sort of an [`Object`](crate::Object). `Table` stands for views too.
    ObjectKind {
        Catalog = "catalog",
        Schema = "schema",
        Table = "table",
        Branch = "branch",
        Function = "function",
        Procedure = "procedure",
        Role = "role",
        User = "user",
        SessionProperty = "session_property",
        PreparedStatement = "prepared_statement",
        Other = "other",
    }
}

named_enum! {
    /// What a statement does with an [`Object`](crate::Object). `Grant` is any change to who has rights on it.
    Action {
        Create = "create",
        Alter = "alter",
        Drop = "drop",
        Describe = "describe",
        Use = "use",
        Set = "set",
        Grant = "grant",
    }
}
