{{ config(materialized='view') }}

select day, name, amount from {{ ref('sales') }} join {{ ref('nations') }} using (nationkey)
