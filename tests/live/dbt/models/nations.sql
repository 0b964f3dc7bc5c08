{{ config(materialized='table') }}

with visible as (select * from {{ source('tiny', 'nation') }})

select nationkey, name from visible
