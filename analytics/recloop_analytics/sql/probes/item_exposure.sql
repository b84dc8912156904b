-- The zeros come from a union and not an outer join, so that a filter on the iteration skips files.
create view $item_exposure as
select iteration, item, sum(playlists)::bigint as playlists
from (
    select iteration, item, count(*) as playlists
    from (select number as iteration, unnest(playlist) as item from $log_probes where number < $iteration_count)
    group by all
    union all
    select iteration, item, 0 from $iterations cross join $log_items
)
group by all;
