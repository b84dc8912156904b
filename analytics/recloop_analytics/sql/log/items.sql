create view $items as
select item_id, artist_id, plays, title, artist_name, long_tail, attributes, release_round from $catalogue order by item;
