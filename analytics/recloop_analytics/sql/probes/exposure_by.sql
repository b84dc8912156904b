create macro $exposure_by(attribute) as table
with
    valued as (
        select
            item,
            plays,
            case attribute
                when 'item_id' then item_id
                when 'title' then title
                when 'artist_id' then artist_id
                when 'artist_name' then artist_name
                when 'long_tail' then long_tail::text
                else attributes[attribute]
            end as value
        from $catalogue
    ),
    totals as (
        select iteration, value, count(*) as items, sum(plays) as plays, sum(playlists) as slots
        from $item_exposure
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
