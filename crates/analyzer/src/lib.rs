//! Internal to plansight: the binder and the facts it records.
