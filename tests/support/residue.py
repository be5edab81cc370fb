"""Looks for a word in every table and every Redis key."""

from sqlalchemy import text


def stores_holding(backend, word):
    word, redis = word.lower(), backend.redis
    with backend.connect() as connection:
        tables = connection.scalars(text("SELECT relname FROM pg_stat_user_tables ORDER BY 1")).all()
        holds = "SELECT 1 FROM {} t WHERE strpos(lower(t::text), :word) > 0"
        found = [table for table in tables if connection.scalar(text(holds.format(table)), {"word": word})]
    as_printed = repr(word.encode())[2:-1]
    return found + [key for key, content in redis_contents(redis).items() if as_printed in content.lower()]


def redis_contents(redis):
    readers = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"stream": redis.xrange,
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1),
    }
    return {key.decode(): repr((key, readers.get(redis.type(key), repr)(key))) for key in redis.scan_iter()}
