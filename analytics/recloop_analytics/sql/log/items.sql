create view $items as
select item_id, artist_id, plays, title, artist_name, long_tail, attributes from $catalogue order by item;
