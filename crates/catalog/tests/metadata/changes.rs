use std::collections::BTreeSet;

use plansight_catalog::{Column, Metadata, Routine, Table, TableName, Type};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::name;

fn table(name: TableName) -> Table {
    Table::new(name, vec![Column::new("a", Type::BigInt)])
}

fn routine(parameter: Type, result: Type) -> Routine {
    Routine { name: name("c.s.f"), parameters: vec![parameter], result, deterministic: true, sql: String::new() }
}

#[test]
fn metadata_can_be_shared_between_threads() {
    let metadata = Metadata::builtin();
    assert!(std::thread::scope(|scope| scope.spawn(|| metadata.is_closed("tpch")).join().unwrap()));
}

#[test]
fn a_created_table_leaves_its_catalog_open() {
    let mut metadata = Metadata::builtin();
    for dotted in ["c.s.t", ".s.t", "..t"] {
        metadata.put_table(table(name(dotted)));
        assert!(metadata.table(&name(dotted)).is_some());
        assert!(!metadata.is_closed(&name(dotted).catalog));
    }
    assert!(!metadata.has_schema("c", "information_schema"));

    metadata.put_catalog("c");
    assert!(metadata.is_closed("c"));
    assert_eq!(metadata.schemas("c").collect::<Vec<_>>(), ["information_schema", "s"]);
    assert_eq!(metadata.table(&name("c.information_schema.views")).unwrap().name.catalog, "c");
}

#[test]
fn a_builtin_schema_changes_in_one_copy_only() {
    let mut metadata = Metadata::builtin();
    metadata.put_table(table(name("tpch.tiny.extra")));
    assert!(metadata.drop_table(&name("tpch.tiny.orders")));
    assert!(!metadata.drop_table(&name("tpch.tiny.orders")));
    assert!(metadata.drop_schema("tpch", "sf1"));
    assert_eq!(metadata.tables("tpch", "tiny").count(), 8);
    assert!(!metadata.schemas("tpch").any(|schema| schema == "sf1"));

    metadata.put_schema("tpch", "sf1");
    assert_eq!(metadata.tables("tpch", "sf1").count(), 0);
    assert!(Metadata::builtin().table(&name("tpch.tiny.orders")).is_some());
}

#[test]
fn routines_are_overloaded_by_their_parameters() {
    let mut metadata = Metadata::default();
    metadata.put_routine(routine(Type::BigInt, Type::BigInt));
    metadata.put_routine(routine(Type::Date, Type::BigInt));
    metadata.put_routine(routine(Type::BigInt, Type::Double));
    assert!(metadata.drop_routine(&name("c.s.f"), &[Type::Date]));
    assert!(metadata.rename_schema("c", "s", "new"));

    let [left] = metadata.routines(&name("c.new.f")) else { panic!("one overload should be left") };
    assert_eq!((&left.name, &left.result), (&name("c.new.f"), &Type::Double));
    assert!(metadata.routines(&name("c.s.f")).is_empty());
}

#[test]
fn merging_builtin_catalogs_does_not_undo_a_replacement() {
    let mut own = Metadata::default();
    own.put_catalog("tpch");
    own.put_table(table(name("tpch.mine.t")));
    let mut metadata = Metadata::builtin();
    metadata.merge(own);
    metadata.merge(Metadata::builtin());
    assert_eq!(metadata.schemas("tpch").collect::<Vec<_>>(), ["information_schema", "mine"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_clone_keeps_the_tables_it_had(steps in prop::collection::vec((0..5, "[a-c]", "[a-c]"), 0..40)) {
        let (mut metadata, mut model) = (Metadata::default(), BTreeSet::new());
        let mut history = Vec::new();
        for (action, schema, other) in steps {
            let name = TableName::new("c", &schema, &other);
            match action {
                0 => prop_assert_eq!(metadata.drop_table(&name), model.remove(&name)),
                1 => {
                    metadata.drop_schema("c", &schema);
                    model.retain(|name: &TableName| name.schema != schema);
                }
                2 if !metadata.has_schema("c", &other) => {
                    metadata.rename_schema("c", &schema, &other);
                    let moved = |name: TableName| TableName::new("c", &name.schema.replace(&schema, &other), &name.table);
                    model = model.into_iter().map(moved).collect();
                }
                _ => {
                    metadata.put_table(table(name.clone()));
                    model.insert(name);
                }
            }
            history.push((metadata.clone(), model.clone()));
        }
        for (metadata, model) in &history {
            let stored = |schema| {
                let lookup = move |table| metadata.table(&TableName::new("c", schema, table)).unwrap().name.clone();
                metadata.tables("c", schema).map(lookup)
            };
            prop_assert_eq!(&metadata.schemas("c").flat_map(stored).collect::<BTreeSet<_>>(), model);
        }
    }
}
