-- With the items and the artists that are out by then.
create view $iterations as
select iteration, sum(items)::bigint as item_count, sum(artists)::bigint as artist_count
from (select unnest(range($iteration_count))::integer as iteration)
join (
    select coalesce(release_round, 0) as release_round, count(*) as items, 0 as artists from $log_items group by 1
    union all
    select min(coalesce(release_round, 0)), 0, 1 from $log_items where artist_id is not null group by artist_id
) on release_round <= iteration * $day_length
group by iteration;
