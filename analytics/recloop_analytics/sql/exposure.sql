-- Who gets the probe's slots.

-- The zeros come from a union and not an outer join, so that a filter on the iteration skips files.
create view item_exposure as
select iteration, item, sum(playlists)::bigint as playlists
from (
    select iteration, item, count(*) as playlists
    from (select number as iteration, unnest(playlist) as item from log_probes where number < $iterations)
    group by all
    union all
    select iteration, item, 0 from iterations cross join log_items
)
group by all;

create view exposure as
select iteration, item_id, artist_id, title, artist_name, plays, playlists
from item_exposure
join catalogue using (item);

create macro exposure_by(attribute) as table
with
    valued as (
        select
            item,
            plays,
            case attribute
                when 'artist_id' then artist_id
                when 'artist_name' then artist_name
                when 'long_tail' then long_tail::text
                else attributes[attribute]
            end as value
        from catalogue
    ),
    totals as (
        select iteration, value, count(*) as items, sum(plays) as plays, sum(playlists) as slots
        from item_exposure
        join valued using (item)
        group by all
    )
select
    iteration,
    case
        when count(value) over whole = 0 then error('no item has the attribute ' || attribute) else value
    end as value,
    items / sum(items) over whole as catalogue_share,
    plays / sum(plays) over whole as play_share,
    slots / nullif(sum(slots) over whole, 0) as exposure_share
from totals
window whole as (partition by iteration)
order by iteration, exposure_share desc, value;
