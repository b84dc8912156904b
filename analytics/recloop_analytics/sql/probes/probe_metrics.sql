-- What each iteration's probe shows.
create macro $probe_metrics(length) as table
with
    counts as materialized (
        select iteration, playlists, weight::hugeint as weight, attention::hugeint as attention, plays, long_tail, artist, release_round
        from (
            from $item_counts where length is null
            union all
            from $probe_counts(length) where length is not null
        )
        join $catalogue using (item)
    ),
    by_item as (
        select
            iteration,
            list(playlists) as counts,
            list(attention) as attention,
            sum(playlists) as filled,
            sum(playlists) filter (where long_tail) as in_tail,
            sum(playlists) filter (where release_round > 0) as new,
            sum(playlists * (playlists - 1)) as shared,
            sum(weight * plays) as item_plays
        from counts
        group by iteration
    ),
    by_artist as (
        select iteration, list(slots) as artist_counts
        from (
            select iteration, artist, sum(playlists)::bigint as slots
            from counts where artist is not null group by all
        )
        group by iteration
    ),
    by_seed as (
        select iteration, sum(weight) as answered, sum(weight::hugeint * plays) as seed_plays
        from (
            select iteration, one_in(len(seed)) as weight, unnest(seed) as item
            from $probe_playlists(length) where len(playlist) > 0
        )
        join $catalogue using (item)
        group by iteration
    )
select
    iteration,
    gini(counts, item_count) as gini,
    coalesce(len(counts), 0) as coverage,
    item_plays / answered as popularity,
    (item_plays - seed_plays) / answered as popularity_rel,
    coalesce(filled, 0) / ($listener_count * least(length, $playlist_length)) as fill_rate,
    gini(artist_counts, artist_count) as artist_gini,
    case when artist_count > 0 then coalesce(len(artist_counts), 0) end as artist_coverage,
    shannon(counts) as entropy,
    coalesce(in_tail, 0) / filled as long_tail_share,
    coalesce(shared, 0) / nullif($listener_count * ($listener_count - 1) * least(length, $playlist_length), 0)
        as overlap,
    gini(attention, item_count) as rank_gini,
    if($has_releases, coalesce(new, 0) / filled, null) as new_share
from $iterations
left join by_item using (iteration)
left join by_artist using (iteration)
left join by_seed using (iteration)
order by iteration;
