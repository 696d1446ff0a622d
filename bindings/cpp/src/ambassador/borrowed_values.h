// The maps in which callbacks get their values.
#pragma once

#include "../variable_length_data.h"
#include "conversion.h"

namespace pacer {

/// A map whose values borrow a message's bytes. It keeps its nodes, and so stops allocating.
template <class Handle>
class BorrowingMap {
public:
    using Map = std::map<Handle, rti1516e::VariableLengthData>;

    /// False unless the message has the same handles as the one before it, and the map still has
    /// them: federates cast its const away to use operator[] or erase.
    template <class List>
    bool refill(List list) {
        if (list.count != entries.size() || map.size() != builtSize) {
            return false;
        }
        auto const* item = list.items;
        for (Entry const& entry : entries) {
            if (entry.handle != item->handle.id) {
                return false;
            }
            entry.value->bytes = const_cast<void*>(item->bytes.data);
            entry.value->size = item->bytes.size;
            ++item;
        }
        return true;
    }

    template <class List>
    [[gnu::noinline]] void rebuild(List list) {
        entries.clear();
        while (!map.empty()) {
            spare.push_back(map.extract(map.begin()));
        }
        for (auto const* item = list.items; item != list.items + list.count; ++item) {
            auto& value = rti1516e::VariableLengthDataFriend::borrower(add(fromC(item->handle)));
            entries.push_back({item->handle.id, &value});
        }
        builtSize = map.size();
        refill(list);
    }

    Map const& values() const { return map; }

private:
    struct Entry {
        std::uint32_t handle;
        rti1516e::VariableLengthDataImplementation* value;
    };

    rti1516e::VariableLengthData& add(Handle const& handle) {
        if (spare.empty()) {
            return map[handle];
        }
        spare.back().key() = handle;
        auto const entry = map.insert(map.end(), std::move(spare.back()));
        spare.pop_back();
        return entry->second;
    }

    /// In the order of the message.
    std::vector<Entry> entries;
    Map map;
    size_t builtSize = 0;
    std::vector<typename Map::node_type> spare;
};

/// Most federates get a few kinds of message in turn, so each kind is likely to find its own map.
template <class Handle>
class BorrowedValues {
public:
    template <class List>
    auto const& of(List list) {
        size_t const first = list.count == 0 ? 0 : list.items->handle.id;
        auto& map = maps[(first + 7 * list.count) % maps.size()];
        if (!map.refill(list)) {
            map.rebuild(list);
        }
        return map.values();
    }

private:
    std::array<BorrowingMap<Handle>, 64> maps;
};

} // namespace pacer
