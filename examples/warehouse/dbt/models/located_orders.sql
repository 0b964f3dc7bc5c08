{{ config(materialized='ephemeral') }}
select c.country, o.day, o.total
from {{ source('sales', 'orders') }} o
join {{ source('sales', 'customers') }} c on c.id = o.customer_id
