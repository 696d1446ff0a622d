//! Updates and interactions. A value under a name is encoded; one under a handle is sent as it is.

use crate::answers::Answer;
use crate::arguments::*;
use crate::federate::Services;
use crate::handles::Handle;
use crate::loan::Loan;
use crate::values::MemberHandle;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use std::ops::Range;

enum Encoded {
    /// In the draft's own bytes.
    Here(Range<usize>),
    ByCaller(Bytes),
    Loaned,
}

pub fn entries<'py>(
    values: &Bound<'py, PyMapping>,
) -> PyResult<Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
    match values.cast_exact::<PyDict>() {
        Ok(dict) => Ok(dict.iter().collect()),
        Err(_) => values.items()?.extract(),
    }
}

/// The resolved parts of a message.
struct Draft<S, H> {
    subject: S,
    values: Vec<(H, Encoded)>,
    bytes: Vec<u8>,
    loan: Option<(H, pacer_rti::Loan)>,
    time: Option<pacer_rti::LogicalTime>,
}

impl<S, H: Handle + MemberHandle> Draft<S, H>
where
    Named<H>: Argument<Resolved = H>,
    Named<S>: Argument<Resolved = S>,
{
    fn new(
        federate: &Services,
        subject: Named<S>,
        values: &Bound<'_, PyMapping>,
        time: Option<Time>,
    ) -> PyResult<Self> {
        let (py, entries) = (values.py(), entries(values)?);
        let mut keys: Vec<Named<H>> = Vec::with_capacity(entries.len());
        for (key, _) in &entries {
            keys.push(key.extract()?);
        }
        let mut values = Vec::with_capacity(entries.len());
        let (subject, time, model) = federate.call_quietly(py, |services| {
            let scope = &mut Scope::new(services);
            let subject = subject.resolve(scope)?;
            for key in &keys {
                values.push((key.resolve(scope)?, Encoded::Here(0..0)));
            }
            Ok((subject, time.resolve(scope)?, scope.services.object_model().clone()))
        })?;
        let (mut bytes, mut loaned) = (Vec::with_capacity(128 * entries.len()), None);
        for (((handle, encoded), key), (_, value)) in values.iter_mut().zip(&keys).zip(&entries) {
            let member = handle.member(&model).filter(|_| matches!(key, Named::Name(_)));
            let start = bytes.len();
            *encoded = if let Ok(loan) = value.cast_exact::<Loan>() {
                if loaned.replace((*handle, loan)).is_some() {
                    return Err(PyValueError::new_err("a message can have one loan"));
                }
                member.map_or(Ok(()), |member| loan.get().with(py, |it| member.check(it))?)?;
                Encoded::Loaned
            } else if member.map_or(Ok(false), |member| member.encode(value, &mut bytes))? {
                Encoded::Here(start..bytes.len())
            } else {
                Encoded::ByCaller(value.extract()?)
            };
        }
        let loan = match loaned {
            Some((handle, loan)) => Some((handle, loan.get().take(py)?)),
            None => None,
        };
        Ok(Self { subject, values, bytes, loan, time })
    }

    fn values(&self) -> impl Iterator<Item = (H, &[u8])> {
        self.values.iter().filter_map(|(handle, value)| match value {
            Encoded::Here(range) => Some((*handle, &self.bytes[range.clone()])),
            Encoded::ByCaller(bytes) => Some((*handle, bytes.as_ref())),
            Encoded::Loaned => None,
        })
    }
}

fn bytes(tag: &Option<Bytes>) -> &[u8] {
    tag.as_ref().map_or(&[], Bytes::as_ref)
}

#[pymethods]
impl Services {
    /// Sends new values of attributes that this federate owns. Returns a handle for `retract` if
    /// they go in time stamp order.
    #[pyo3(signature = (object, values, *, time=None, tag=None))]
    fn update_attribute_values<'py>(
        &self,
        object: Object,
        values: &Bound<'py, PyMapping>,
        time: Option<Time>,
        tag: Option<Bytes>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut draft = Draft::new(self, object, values, time)?;
        let (object, loan, tag, time) = (draft.subject, draft.loan.take(), bytes(&tag), draft.time);
        let sent = self.call_quietly(values.py(), |it| match loan {
            Some(loan) => {
                it.update_attribute_values_with_loan(object, draft.values(), loan, tag, time)
            }
            None => it.update_attribute_values(object, draft.values(), tag, time),
        });
        sent?.answer(values.py())
    }

    /// Sends an interaction; with `regions`, only to subscribers whose regions overlap one of them.
    /// Returns a handle for `retract` if it goes in time stamp order.
    #[pyo3(signature = (interaction_class, values, *, time=None, tag=None, regions=None))]
    fn send_interaction<'py>(
        &self,
        interaction_class: InteractionClass,
        values: &Bound<'py, PyMapping>,
        time: Option<Time>,
        tag: Option<Bytes>,
        regions: Option<Regions>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut draft = Draft::new(self, interaction_class, values, time)?;
        let (class, loan, tag, time) = (draft.subject, draft.loan.take(), bytes(&tag), draft.time);
        if loan.is_some() && regions.is_some() {
            return Err(PyValueError::new_err("an interaction cannot have a loan and regions"));
        }
        let sent =
            self.call(values.py(), |it| match (regions.resolve(&mut Scope::new(it))?, loan) {
                (Some(regions), _) => {
                    it.send_interaction_with_regions(class, draft.values(), &regions, tag, time)
                }
                (None, Some(loan)) => {
                    it.send_interaction_with_loan(class, draft.values(), loan, tag, time)
                }
                (None, None) => it.send_interaction(class, draft.values(), tag, time),
            });
        sent?.answer(values.py())
    }

    /// Sets aside `count` buffers of `size` bytes each in shared memory, for `loan`.
    fn reserve_loans(&self, py: Python<'_>, count: usize, size: usize) -> PyResult<()> {
        self.call(py, |services| services.reserve_loans(count, size))
    }

    /// A buffer for one large value, or None if recipients still have all that are large enough.
    fn loan(&self, py: Python<'_>, size: usize) -> PyResult<Option<Loan>> {
        self.call(py, |services| services.loan(size))?.map(|it| Loan::new(py, it)).transpose()
    }
}
