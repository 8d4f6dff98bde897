//! An ordered map for what a job mostly has one of. A `BTreeMap` takes room for eleven from the first.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SmallMap<K, V>(Vec<(K, V)>);

impl<K: Ord, V: Default> SmallMap<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn search(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.cmp(key))
    }

    fn places(&self, keys: RangeInclusive<K>) -> Range<usize> {
        self.0.partition_point(|(key, _)| key < keys.start())..self.0.partition_point(|(key, _)| key <= keys.end())
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.search(key).ok().map(|index| &mut self.0[index].1)
    }

    pub fn or_default(&mut self, key: K) -> &mut V {
        let index = self.search(&key).unwrap_or_else(|index| {
            if self.0.is_empty() {
                self.0.reserve_exact(1);
            }
            self.0.insert(index, (key, V::default()));
            index
        });
        &mut self.0[index].1
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    pub fn range(&self, keys: RangeInclusive<K>) -> impl Iterator<Item = &(K, V)> {
        self.0[self.places(keys)].iter()
    }

    pub fn remove_where(&mut self, keys: RangeInclusive<K>, mut is_over: impl FnMut(&K, &mut V) -> bool) {
        let places = self.places(keys);
        self.0.extract_if(places, |(key, value)| is_over(key, value)).for_each(drop);
    }
}

impl<K: Serialize, V: Serialize> Serialize for SmallMap<K, V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K: Ord + Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for SmallMap<K, V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let map = BTreeMap::deserialize(from)?;
        let mut entries = Vec::with_capacity(map.len());
        entries.extend(map);
        Ok(Self(entries))
    }
}
