//! Internal to plansight: passes that rewrite a logical plan.
