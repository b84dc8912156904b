-- How the items released so far have fared in the rounds' playlists. One that still waits counts with its wait so far.
create view $release_metrics as
select
    iteration,
    count(*) filter (where first_round <= iteration * $day_length) / count(*) as new_reached,
    sum(least(first_round, iteration * $day_length + 1) - release_round) / count(*) as new_wait
from $iterations
join $catalogue on release_round between 1 and iteration * $day_length
left join (
    select item, min(number) as first_round
    from (select number, unnest(playlist) as item from $log_recommendations where $has_releases)
    group by item
) using (item)
group by iteration;
