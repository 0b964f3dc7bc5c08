-- Metabase:: userID: 7 queryType: MBQL
SELECT COUNT(*) AS "count" FROM "sf1"."orders";

-- Metabase:: userID: 7 queryType: MBQL
SELECT SUM("sf1"."orders"."totalprice") AS "sum" FROM "sf1"."orders" WHERE "sf1"."orders"."orderstatus" = 'F';

-- Metabase:: userID: 7 queryType: MBQL
SELECT "sf1"."customer"."custkey" AS "custkey", "sf1"."customer"."name" AS "name", "sf1"."customer"."address" AS "address",
  "sf1"."customer"."nationkey" AS "nationkey", "sf1"."customer"."phone" AS "phone", "sf1"."customer"."acctbal" AS "acctbal",
  "sf1"."customer"."mktsegment" AS "mktsegment", "sf1"."customer"."comment" AS "comment"
FROM "sf1"."customer" LIMIT 2000;

-- Metabase:: userID: 7 queryType: MBQL
SELECT DATE_TRUNC('month', "sf1"."orders"."orderdate") AS "orderdate", COUNT(*) AS "count"
FROM "sf1"."orders"
GROUP BY DATE_TRUNC('month', "sf1"."orders"."orderdate")
ORDER BY DATE_TRUNC('month', "sf1"."orders"."orderdate") ASC;

-- Metabase:: userID: 12 queryType: MBQL
SELECT DATE_TRUNC('week', "sf1"."lineitem"."shipdate") AS "shipdate", "sf1"."lineitem"."shipmode" AS "shipmode",
  SUM("sf1"."lineitem"."quantity") AS "sum"
FROM "sf1"."lineitem"
WHERE ("sf1"."lineitem"."shipdate" >= date '1997-01-01') AND ("sf1"."lineitem"."shipdate" < date '1998-01-01')
GROUP BY DATE_TRUNC('week', "sf1"."lineitem"."shipdate"), "sf1"."lineitem"."shipmode"
ORDER BY DATE_TRUNC('week', "sf1"."lineitem"."shipdate") ASC, "sf1"."lineitem"."shipmode" ASC;

-- Metabase:: userID: 12 queryType: MBQL
SELECT "sf1"."customer"."mktsegment" AS "mktsegment" FROM "sf1"."customer"
GROUP BY "sf1"."customer"."mktsegment" ORDER BY "sf1"."customer"."mktsegment" ASC LIMIT 1000;

-- Metabase:: userID: 12 queryType: MBQL
SELECT count(distinct "sf1"."orders"."custkey") AS "count" FROM "sf1"."orders"
WHERE "sf1"."orders"."orderdate" BETWEEN date '1995-01-01' AND date '1995-03-31';

-- Metabase:: userID: 3 queryType: MBQL
SELECT "customer__via__custkey"."mktsegment" AS "customer__via__custkey__mktsegment", AVG("sf1"."orders"."totalprice") AS "avg"
FROM "sf1"."orders"
LEFT JOIN "sf1"."customer" AS "customer__via__custkey" ON "sf1"."orders"."custkey" = "customer__via__custkey"."custkey"
GROUP BY "customer__via__custkey"."mktsegment"
ORDER BY "customer__via__custkey"."mktsegment" ASC;

-- Metabase:: userID: 3 queryType: MBQL
SELECT "Nation"."name" AS "Nation__name", COUNT(*) AS "count", SUM("sf1"."orders"."totalprice") AS "sum"
FROM "sf1"."orders"
LEFT JOIN "sf1"."customer" AS "Customer" ON "sf1"."orders"."custkey" = "Customer"."custkey"
LEFT JOIN "sf1"."nation" AS "Nation" ON "Customer"."nationkey" = "Nation"."nationkey"
WHERE ("Customer"."mktsegment" = 'BUILDING') OR ("Customer"."mktsegment" = 'MACHINERY')
GROUP BY "Nation"."name" ORDER BY "sum" DESC, "Nation"."name" ASC LIMIT 10;

-- Metabase:: userID: 3 queryType: MBQL
SELECT "source"."returnflag" AS "returnflag", SUM("source"."revenue") AS "sum"
FROM (
  SELECT "sf1"."lineitem"."returnflag" AS "returnflag", "sf1"."lineitem"."discount" AS "discount",
    "sf1"."lineitem"."extendedprice" * (1 - "sf1"."lineitem"."discount") AS "revenue"
  FROM "sf1"."lineitem"
) AS "source"
GROUP BY "source"."returnflag" ORDER BY "source"."returnflag" ASC;

-- Metabase:: userID: 21 queryType: MBQL
SELECT "source"."custkey" AS "custkey", "source"."count" AS "count"
FROM (
  SELECT "sf1"."orders"."custkey" AS "custkey", COUNT(*) AS "count" FROM "sf1"."orders"
  GROUP BY "sf1"."orders"."custkey" ORDER BY "sf1"."orders"."custkey" ASC
) AS "source"
WHERE "source"."count" > 30 LIMIT 2000;

-- Metabase:: userID: 21 queryType: MBQL
SELECT "sf1"."part"."partkey" AS "partkey", "sf1"."part"."name" AS "name", "sf1"."part"."retailprice" AS "retailprice"
FROM "sf1"."part"
WHERE (LOWER("sf1"."part"."name") LIKE '%green%') AND (("sf1"."part"."brand" <> 'Brand#13') OR ("sf1"."part"."brand" IS NULL))
ORDER BY "sf1"."part"."retailprice" DESC LIMIT 100;

-- Metabase:: userID: 21 queryType: MBQL
SELECT FLOOR(("sf1"."orders"."totalprice" / 50000.0)) * 50000.0 AS "totalprice", COUNT(*) AS "count"
FROM "sf1"."orders"
GROUP BY FLOOR(("sf1"."orders"."totalprice" / 50000.0)) * 50000.0
ORDER BY FLOOR(("sf1"."orders"."totalprice" / 50000.0)) * 50000.0 ASC;

-- Metabase:: userID: 9 queryType: MBQL
SELECT DATE_TRUNC('quarter', "sf1"."lineitem"."shipdate") AS "shipdate",
  CAST(SUM(CASE WHEN "sf1"."lineitem"."returnflag" = 'R' THEN 1 ELSE 0.0 END) AS double) / NULLIF(COUNT(*), 0) AS "share"
FROM "sf1"."lineitem"
GROUP BY DATE_TRUNC('quarter', "sf1"."lineitem"."shipdate")
ORDER BY DATE_TRUNC('quarter', "sf1"."lineitem"."shipdate") ASC;

-- Metabase:: userID: 9 queryType: MBQL
SELECT "sf1"."orders"."orderkey" AS "orderkey", "sf1"."orders"."orderdate" AS "orderdate", "sf1"."orders"."clerk" AS "clerk"
FROM "sf1"."orders" WHERE "sf1"."orders"."orderkey" = 4711 LIMIT 2000;
