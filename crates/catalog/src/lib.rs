//! Internal to plansight: types, values, functions and table metadata.
