-- More tables for the files under cases/queries/, which are about the rules of the language.
CREATE TABLE shop.sales.quads (a bigint, b bigint, c bigint, d bigint);
CREATE TABLE shop.sales.pairs (a bigint, b bigint);
CREATE TABLE shop.sales.twins (a bigint, b bigint);
CREATE TABLE shop.sales.notes (a bigint, b varchar, c bigint, d bigint);
CREATE TABLE shop.sales.lists (a bigint, b double, c array(bigint), d array(double));
CREATE VIEW shop.sales.firsts AS SELECT a FROM shop.sales.quads;
