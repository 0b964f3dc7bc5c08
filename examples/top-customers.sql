-- Who spent the most in Germany?
SELECT c.name, sum(o.total) AS spent
FROM shop.sales.customers c, shop.sales.paid_orders o
WHERE o.customer_id = c.id AND c.country = 'DE'
GROUP BY c.name
ORDER BY spent DESC
LIMIT 10;
