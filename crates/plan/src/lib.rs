//! Internal to plansight: the typed logical plan and its validator.
