-- What each iteration's probe and accuracy test show. A name after `$` is one of the run's settings or sizes.

create view iterations as
select unnest(range($iterations))::integer as iteration;

-- The probe's playlists cut to their first `length` items, or whole where `length` is null.
create macro probe_playlists(length) as table
select number as iteration, seed, case when length is null then playlist else playlist[:length] end as playlist
from log_probes;

-- `weight` adds up the item's share of each playlist that holds it. The remainder changes no key: it shows
-- DuckDB their range, so that it can count in an array and not a hash table.
create macro probe_counts(length) as table
select key::bigint // $catalogue_size as iteration, key::bigint % $catalogue_size as item, playlists, weight
from (
    select
        (start + item)::ubigint % ($catalogue_size * ($iterations + 1))::ubigint as key,
        count(*) as playlists,
        sum(weight) as weight
    from (
        select iteration * $catalogue_size as start, one_in(len(playlist)) as weight, unnest(playlist) as item
        from probe_playlists(length)
    )
    group by key
);

create macro probe_metrics(length) as table
with
    counts as materialized (
        select iteration, playlists, weight, plays, long_tail, artist
        from probe_counts(length) join catalogue using (item)
    ),
    by_item as (
        select
            iteration,
            list(playlists) as counts,
            sum(playlists) as filled,
            sum(playlists) filter (where long_tail) as in_tail,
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
            from probe_playlists(length) where len(playlist) > 0
        )
        join catalogue using (item)
        group by iteration
    )
select
    iteration,
    gini(counts, $catalogue_size) as gini,
    coalesce(len(counts), 0) as coverage,
    item_plays / answered as popularity,
    (item_plays - seed_plays) / answered as popularity_rel,
    coalesce(filled, 0) / ($listener_count * least(length, $playlist_length)) as fill_rate,
    gini(artist_counts, artist_count) as artist_gini,
    case when artist_count > 0 then coalesce(len(artist_counts), 0) end as artist_coverage,
    shannon(counts) as entropy,
    coalesce(in_tail, 0) / filled as long_tail_share,
    coalesce(shared, 0) / nullif($listener_count * ($listener_count - 1) * least(length, $playlist_length), 0)
        as overlap
from iterations
cross join artist_count
left join by_item using (iteration)
left join by_artist using (iteration)
left join by_seed using (iteration)
order by iteration;

create view accuracy as
with
    questions as (
        select number as iteration, playlist[:$accuracy_length] as top, plays[prefix_length + 1:] as later, *
        from log_answers
        join (select session, list(item order by position) as plays from log_test_plays group by session)
            using (session)
    ),
    scores as (
        select
            iteration,
            len(list_filter(top, lambda item: list_contains(later, item))) as hits,
            case $recall_counts when 'plays' then len(later) else list_unique(later)::bigint end as relevant
        from questions
    )
select
    iteration,
    sum(hits) / (count(*) * $accuracy_length) as precision,
    from_fixed(sum(hits * one_in(relevant))) / count(*) as recall,
    coalesce(2 * precision * recall / nullif(precision + recall, 0), 0) as f1
from scores
group by iteration;

create view metrics as
select
    iteration, gini, coverage, popularity, popularity_rel, fill_rate, precision, recall, f1,
    artist_gini, artist_coverage, entropy, long_tail_share, overlap
from probe_metrics(null)
left join accuracy using (iteration)
order by iteration;
