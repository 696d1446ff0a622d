#pragma once

#include <RTI/SpecificConfig.h>

namespace rti1516e {

/// A region's extent along one dimension: the lower bound is inside it, the upper is not.
class RTI_EXPORT RangeBounds {
public:
    RangeBounds();
    RangeBounds(unsigned long lower, unsigned long upper);
    RangeBounds(RangeBounds const& other);
    RangeBounds& operator=(RangeBounds const& other);
    ~RangeBounds() noexcept;

    unsigned long getLowerBound() const;
    unsigned long getUpperBound() const;
    void setLowerBound(unsigned long lower);
    void setUpperBound(unsigned long upper);

private:
    unsigned long _lowerBound;
    unsigned long _upperBound;
};

} // namespace rti1516e
