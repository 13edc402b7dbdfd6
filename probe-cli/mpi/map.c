/* A hash table with chains, in which items keep the order of their adding. */
#include <stdlib.h>

#include "wrappers.h"

uint64_t mix(uint64_t one, uint64_t other) {
    const uint64_t product = (one * 0x9e3779b97f4a7c15U + other) * 0xbf58476d1ce4e5b9U;
    return product ^ product >> 29U;
}

static struct bucket *bucket_of(const struct map *map, uint64_t key) {
    return &map->buckets[(key * 0x9e3779b97f4a7c15U >> 32U) & (map->size - 1)];
}

static void append(struct map *map, struct link *item) {
    struct bucket *bucket = bucket_of(map, item->key);
    item->next = NULL;
    *(bucket->first ? &bucket->last->next : &bucket->first) = item;
    bucket->last = item;
}

static void grow(struct map *map) {
    const struct map old = *map;
    const size_t size = old.size ? 2 * old.size : 16;
    struct bucket *buckets = calloc(size, sizeof *buckets);
    if (!buckets) {
        return;
    }
    map->buckets = buckets;
    map->size = size;
    for (size_t at = 0; at < old.size; at++) {
        for (struct link *item = old.buckets[at].first, *next; item; item = next) {
            next = item->next;
            append(map, item);
        }
    }
    free(old.buckets);
}

void *find(const struct map *map, uint64_t key) {
    struct link *item = map->count ? bucket_of(map, key)->first : NULL;
    while (item && item->key != key) {
        item = item->next;
    }
    return item;
}

void *add(struct map *map, uint64_t key, size_t bytes) {
    if (map->count >= map->size) {
        grow(map);
    }
    struct link *item = map->size ? calloc(1, bytes) : NULL;
    if (item) {
        item->key = key;
        append(map, item);
        map->count++;
    }
    return item;
}

void discard(struct map *map, void *item) {
    struct link *gone = item, *before = NULL;
    struct bucket *bucket = bucket_of(map, gone->key);
    for (struct link *other = bucket->first; other != gone; other = other->next) {
        before = other;
    }
    *(before ? &before->next : &bucket->first) = gone->next;
    if (bucket->last == gone) {
        bucket->last = before;
    }
    map->count--;
    free(gone);
}

void clear(struct map *map) {
    for (size_t at = 0; at < map->size; at++) {
        for (struct link *item = map->buckets[at].first, *next; item; item = next) {
            next = item->next;
            free(item);
        }
    }
    free(map->buckets);
    *map = (struct map){0};
}
