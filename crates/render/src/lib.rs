//! Internal to plansight: plans as trees that people read.
