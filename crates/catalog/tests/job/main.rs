//! The functions and types of Hive, Spark and Flink.

use plansight_base::Dialect::{self, Flink, Hive, Spark};
use plansight_catalog::{JobFunctionKind, job_function, job_function_names};

const ENGINES: [Dialect; 3] = [Hive, Spark, Flink];

#[test]
fn each_engine_has_its_own_functions() {
    let kind = |dialect, name| job_function(dialect, name).map(|function| function.kind);
    for dialect in ENGINES {
        assert_eq!(kind(dialect, "sum"), Some(JobFunctionKind::Aggregate));
        assert_eq!(kind(dialect, "rank"), Some(JobFunctionKind::Window));
        assert!(job_function_names(dialect).all(|name| !name.is_empty() && name == name.to_lowercase()));
        assert!(!job_function(dialect, "rand").unwrap().deterministic);
        assert!(job_function(dialect, "abs").unwrap().deterministic);
    }
    assert_eq!(kind(Spark, "first"), Some(JobFunctionKind::Aggregate));
    assert_eq!(kind(Flink, "first"), Some(JobFunctionKind::Scalar));
    assert_eq!(kind(Hive, "first"), None);
    assert_eq!(kind(Hive, "explode"), Some(JobFunctionKind::Generator));
    assert_eq!(kind(Dialect::Trino, "sum"), None);
}
