//! The object instances by handle, in the order of their handles.
//!
//! Handles count up, so a sorted list takes a new instance at its end, and an instance's place can
//! mostly be told from its handle. A deleted one leaves a gap, until half of the list is gaps.

use super::Object;
use super::mom::FIRST_HANDLE;
use crate::ObjectInstanceHandle;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct List<T> {
    slots: Vec<(ObjectInstanceHandle, Option<T>)>,
    gaps: usize,
}

impl<T> List<T> {
    #[inline]
    fn place(&self, handle: ObjectInstanceHandle) -> Result<usize, usize> {
        let Some(&(last, _)) = self.slots.last() else { return Err(0) };
        let Some(age) = last.0.checked_sub(handle.0) else { return Err(self.slots.len()) };
        let guess = (self.slots.len() - 1).saturating_sub(age as usize);
        match self.slots[guess].0 == handle {
            true => Ok(guess),
            false => self.slots.binary_search_by_key(&handle, |slot| slot.0),
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&ObjectInstanceHandle, &T)> {
        self.slots.iter().filter_map(|(handle, object)| Some((handle, object.as_ref()?)))
    }
}

/// One list for the federates' instances, and one for the RTI's.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ObjectTable<T = Object>([List<T>; 2]);

impl<T> Default for ObjectTable<T> {
    fn default() -> Self {
        Self([(); 2].map(|()| List { slots: Vec::new(), gaps: 0 }))
    }
}

fn side(handle: &ObjectInstanceHandle) -> usize {
    usize::from(handle.0 >= FIRST_HANDLE)
}

impl<T> ObjectTable<T> {
    #[inline]
    pub fn get(&self, handle: &ObjectInstanceHandle) -> Option<&T> {
        let list = &self.0[side(handle)];
        list.slots[list.place(*handle).ok()?].1.as_ref()
    }

    pub fn get_mut(&mut self, handle: &ObjectInstanceHandle) -> Option<&mut T> {
        let list = &mut self.0[side(handle)];
        let place = list.place(*handle).ok()?;
        list.slots[place].1.as_mut()
    }

    pub fn contains_key(&self, handle: &ObjectInstanceHandle) -> bool {
        self.get(handle).is_some()
    }

    pub fn insert(&mut self, handle: ObjectInstanceHandle, object: T) {
        let list = &mut self.0[side(&handle)];
        match list.place(handle) {
            Ok(place) => list.gaps -= usize::from(list.slots[place].1.replace(object).is_none()),
            Err(place) => list.slots.insert(place, (handle, Some(object))),
        }
    }

    pub fn remove(&mut self, handle: &ObjectInstanceHandle) -> Option<T> {
        let list = &mut self.0[side(handle)];
        let place = list.place(*handle).ok()?;
        let object = list.slots[place].1.take()?;
        list.gaps += 1;
        if list.gaps > list.slots.len() / 2 {
            list.slots.retain(|slot| slot.1.is_some());
            list.gaps = 0;
        }
        Some(object)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ObjectInstanceHandle, &T)> {
        self.0.iter().flat_map(List::iter)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.iter().map(|(_, object)| object)
    }

    /// The handles of the RTI's own instances.
    pub fn of_rti(&self) -> impl Iterator<Item = ObjectInstanceHandle> {
        self.0[1].iter().map(|(&handle, _)| handle)
    }
}

impl<T> std::ops::Index<&ObjectInstanceHandle> for ObjectTable<T> {
    type Output = T;

    fn index(&self, handle: &ObjectInstanceHandle) -> &T {
        self.get(handle).expect("the instance exists")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[test]
    fn behaves_like_an_ordered_map() {
        let (mut table, mut map) = (ObjectTable::default(), BTreeMap::new());
        for step in 0..5000_u64 {
            let random =
                step.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(17).wrapping_pow(3) >> 20;
            let handle =
                ObjectInstanceHandle(step / 50 + random % 30 + (random >> 9) % 2 * FIRST_HANDLE);
            assert_eq!(table.get(&handle), map.get(&handle));
            if (random >> 12) % 3 == 0 {
                table.insert(handle, step);
                map.insert(handle, step);
            } else {
                assert_eq!(table.remove(&handle), map.remove(&handle));
            }
            assert!(table.iter().eq(&map));
        }
    }
}
