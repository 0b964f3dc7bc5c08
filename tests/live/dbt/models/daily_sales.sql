{{ config(materialized='incremental') }}

select day, name, sum(amount) as amount
from {{ ref('named_sales') }}
where day <= {{ var('last_day') }}
{% if is_incremental() %} and day > (select max(day) from {{ this }}) {% endif %}
group by 1, 2
