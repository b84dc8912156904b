-- What was listened to.
create view $listen_metrics as
with
    counts as materialized (
        select iteration, listened, plays, long_tail, artist, release_round
        from (
            select iteration, item, count(*) as listened
            from (select iteration, unnest(listens) as item from $days)
            group by all
        )
        join $catalogue using (item)
    ),
    by_item as (
        select
            iteration,
            list(listened) as counts,
            sum(listened)::bigint as total,
            sum(listened) filter (where long_tail) as in_tail,
            sum(listened) filter (where release_round > 0) as new,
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
    gini(counts, item_count) as listen_gini,
    coalesce(len(counts), 0) as listen_coverage,
    gini(artist_counts, artist_count) as listen_artist_gini,
    case when artist_count > 0 then coalesce(len(artist_counts), 0) end as listen_artist_coverage,
    item_plays / total as listen_popularity,
    shannon(counts) as listen_entropy,
    coalesce(in_tail, 0) / total as listen_long_tail_share,
    organic / total as organic_share,
    session_length,
    listener_artists,
    repeat_share,
    listener_similarity,
    drift,
    uptake,
    taste_fit,
    if($has_releases, coalesce(new, 0) / total, null) as listen_new_share,
    new_reached,
    new_wait
from $session_lengths
join $iterations using (iteration)
left join $playlist_metrics using (iteration)
left join $release_metrics using (iteration)
left join by_item using (iteration)
left join by_artist using (iteration)
left join $personal_metrics using (iteration)
where iteration > 0
order by iteration;
