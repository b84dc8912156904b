create view $artist_count as
select count(distinct artist_id) as artist_count from $log_items;
