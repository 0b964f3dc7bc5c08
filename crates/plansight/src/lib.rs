//! A compiler for Trino SQL: validity, reads, writes, lineage and plans, with no cluster.
