CREATE TABLE lake.web.visits (id bigint, day date, country varchar) WITH (partitioned_by = ARRAY['day', 'country']);
CREATE TABLE lake.web.clicks (id bigint, day date) WITH (partitioning = ARRAY['month(day)']);
