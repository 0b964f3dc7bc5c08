/* chart 101 */ SELECT count(*) AS "count" FROM sf1.lineitem LIMIT 50000;

/* chart 102 */ SELECT min(orderdate) AS "MIN(orderdate)", max(orderdate) AS "MAX(orderdate)" FROM sf1.orders LIMIT 50000;

/* filter 103 */ SELECT DISTINCT shipmode AS "column_values" FROM sf1.lineitem LIMIT 1000;

/* preview 104 */ SELECT * FROM sf1.supplier LIMIT 101;

/* chart 105 */
SELECT date_trunc('day', CAST(orderdate AS TIMESTAMP)) AS "orderdate", sum(totalprice) AS "SUM(totalprice)"
FROM sf1.orders
WHERE orderdate >= DATE '1998-01-01' AND orderdate < DATE '1998-07-01'
GROUP BY date_trunc('day', CAST(orderdate AS TIMESTAMP))
ORDER BY "SUM(totalprice)" DESC
LIMIT 10000;

/* chart 106 */
SELECT orderpriority AS "orderpriority", count(*) AS "count"
FROM sf1.orders
WHERE orderstatus IN ('O', 'P')
GROUP BY orderpriority
ORDER BY "count" DESC
LIMIT 100;

/* chart 107 */
SELECT returnflag AS "returnflag", linestatus AS "linestatus", sum(quantity) AS "SUM(quantity)",
  avg(discount) AS "AVG(discount)", count(DISTINCT orderkey) AS "COUNT_DISTINCT(orderkey)"
FROM sf1.lineitem
WHERE shipdate >= DATE '1996-01-01' AND shipdate < DATE '1997-01-01' AND shipmode IN ('AIR', 'RAIL', 'TRUCK')
GROUP BY returnflag, linestatus
ORDER BY "SUM(quantity)" DESC
LIMIT 10000;

/* chart 108 */
SELECT clerk AS "clerk", sum(totalprice) AS "Revenue"
FROM sf1.orders
GROUP BY clerk
HAVING (count(*) > 1500)
ORDER BY "Revenue" DESC
LIMIT 25;

/* chart 109 */
SELECT nation AS "nation", sum(acctbal) AS "SUM(acctbal)"
FROM (SELECT c.custkey, c.acctbal, c.mktsegment, n.name AS nation FROM sf1.customer c JOIN sf1.nation n ON c.nationkey = n.nationkey) AS "virtual_table"
WHERE mktsegment IN ('AUTOMOBILE')
GROUP BY nation
ORDER BY "SUM(acctbal)" DESC
LIMIT 50;

/* chart 110 */
SELECT date_trunc('month', CAST(orderdate AS TIMESTAMP)) AS "orderdate", segment AS "segment", sum(revenue) AS "SUM(revenue)"
FROM (
  SELECT o.orderdate, c.mktsegment AS segment, l.extendedprice * (1 - l.discount) AS revenue
  FROM sf1.lineitem l JOIN sf1.orders o ON l.orderkey = o.orderkey JOIN sf1.customer c ON o.custkey = c.custkey
) AS "virtual_table"
WHERE orderdate >= DATE '1997-01-01' AND orderdate < DATE '1998-01-01'
GROUP BY date_trunc('month', CAST(orderdate AS TIMESTAMP)), segment
ORDER BY "SUM(revenue)" DESC
LIMIT 10000;

/* chart 111 */
SELECT date_trunc('year', CAST(orderdate AS TIMESTAMP)) AS "orderdate", clerk AS "clerk", count(*) AS "count"
FROM sf1.orders
JOIN (
  SELECT clerk AS "clerk__", count(*) AS "mme_inner__" FROM sf1.orders GROUP BY clerk ORDER BY "mme_inner__" DESC LIMIT 5
) AS "series_limit" ON clerk = "clerk__"
GROUP BY date_trunc('year', CAST(orderdate AS TIMESTAMP)), clerk
ORDER BY "count" DESC
LIMIT 10000;

/* chart 112 */
SELECT CASE WHEN size < 10 THEN 'small' WHEN size < 30 THEN 'medium' ELSE 'large' END AS "Size", avg(retailprice) AS "Price"
FROM sf1.part
GROUP BY CASE WHEN size < 10 THEN 'small' WHEN size < 30 THEN 'medium' ELSE 'large' END
ORDER BY "Price" DESC
LIMIT 100;

/* chart 113 */
SELECT name AS "name", phone AS "phone", acctbal AS "acctbal"
FROM sf1.customer
WHERE acctbal < 0 AND phone IS NOT NULL
ORDER BY acctbal ASC
LIMIT 1000;

/* chart 114 */
SELECT round(100.0 * count(*) FILTER (WHERE receiptdate > commitdate) / count(*), 1) AS "Late %"
FROM sf1.lineitem
WHERE shipdate >= DATE '1998-08-01' - INTERVAL '30' DAY
LIMIT 50000;

/* chart 115 */
SELECT region AS "region", nation AS "nation", count(*) AS "count"
FROM (
  SELECT s.suppkey, n.name AS nation, r.name AS region
  FROM sf1.supplier s JOIN sf1.nation n ON s.nationkey = n.nationkey JOIN sf1.region r ON n.regionkey = r.regionkey
) AS "virtual_table"
WHERE region NOT IN ('AFRICA')
GROUP BY region, nation
ORDER BY "count" DESC
LIMIT 10000;
