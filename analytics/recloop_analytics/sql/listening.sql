-- What was listened to. Iteration n covers the day before night n, so there is no row for iteration 0.

create view days as
select (number - 1) // $day_length + 1 as iteration, *
from log_listens
where number <= ($iterations - 1) * $day_length;

-- Sessions that grow are one to a listener, and hold the plays of all days so far.
create view session_lengths as
with
    sessions as not materialized (
        select iteration, listener, organic, len(listens) + if(carried, 0, len(seed)) as plays from days
    ),
    by_day as (
        select iteration, sum(plays) as plays, count(*) as sessions, sum(len(organic)) as organic
        from sessions where plays > 0 group by iteration
    ),
    newcomers as (
        select iteration, count(*) as newcomers
        from (
            select min(iteration) as iteration
            from sessions where $sessions_grow and plays > 0 group by listener
        )
        group by iteration
    )
select
    iteration,
    organic,
    case
        when $sessions_grow then sum(plays) over so_far / sum(newcomers) over so_far else plays / sessions
    end as session_length
from iterations
left join by_day using (iteration)
left join newcomers using (iteration)
window so_far as (order by iteration);

create view listen_metrics as
with
    counts as materialized (
        select iteration, listened, plays, long_tail, artist
        from (
            select iteration, item, count(*) as listened
            from (select iteration, unnest(listens) as item from days)
            group by all
        )
        join catalogue using (item)
    ),
    by_item as (
        select
            iteration,
            list(listened) as counts,
            sum(listened)::bigint as total,
            sum(listened) filter (where long_tail) as in_tail,
            sum(listened * plays) as item_plays
        from counts
        group by iteration
    ),
    by_artist as (
        select iteration, list(listened) as artist_counts
        from (
            select iteration, artist, sum(listened)::bigint as listened
            from counts where artist is not null group by all
        )
        group by iteration
    )
select
    iteration,
    coalesce(total, 0) as listen_count,
    gini(counts, $catalogue_size) as listen_gini,
    coalesce(len(counts), 0) as listen_coverage,
    gini(artist_counts, artist_count) as listen_artist_gini,
    case when artist_count > 0 then coalesce(len(artist_counts), 0) end as listen_artist_coverage,
    item_plays / total as listen_popularity,
    shannon(counts) as listen_entropy,
    coalesce(in_tail, 0) / total as listen_long_tail_share,
    organic / total as organic_share,
    session_length
from session_lengths
cross join artist_count
left join by_item using (iteration)
left join by_artist using (iteration)
where iteration > 0
order by iteration;
