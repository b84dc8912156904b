create view $iterations as
select unnest(range($iteration_count))::integer as iteration;
