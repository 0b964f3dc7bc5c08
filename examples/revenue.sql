SELECT n.name AS nation,
       sum(o.totalprice) AS revenue
FROM orders o
JOIN customer c ON c.custkey = o.custkey
JOIN nation n ON n.nationkey = c.nationkey
WHERE o.orderdate >= DATE '1997-01-01'
GROUP BY 1
