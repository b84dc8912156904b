-- What the listeners made of a day's playlists.
create view $playlist_metrics as
select iteration, taste_fit, taken / nullif(offered, 0) as uptake
from (
    select
        iteration,
        sum(len(listens) - len(organic)) as taken,
        sum((fit * (1 << 24))::bigint) / nullif(count(fit) << 24, 0) as taste_fit
    from (select * replace (if(isfinite(fit), fit, null) as fit) from $days)
    group by iteration
)
join (
    select (number - 1) // $day_length + 1 as iteration, sum(len(playlist)) as offered from $log_recommendations group by 1
) using (iteration);
