{{ config(materialized='incremental', alias='revenue') }}
select country, day,
       sum(total) as revenue
from {{ ref('located_orders') }}
{% if is_incremental() %}where day > (select max(day) from {{ this }}){% endif %}
group by country, day
