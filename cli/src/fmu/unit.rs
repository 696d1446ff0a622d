//! An instance of an FMU, through the C interface of FMI 2 or 3.
//!
//! Every call has the signature that `fmi2FunctionTypes.h` or `fmi3FunctionTypes.h` gives it. The
//! library itself is trusted, like any program that a rig file names.

use super::Version;
use super::description::Description;
use super::wiring::{Ports, TextParameter, Wiring};
use crate::text::printable;
use anyhow::{Context, Result, bail, ensure};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use nix::libc;
use pacer_rti::signals::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

type Pointer = *mut c_void;
type Text = *const c_char;

const WARNING: c_int = 1;
const FMI2_CO_SIMULATION: c_int = 1;
const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

unsafe extern "C" {
    fn pacer_fmi2_log(_: Pointer, _: Text, _: c_int, _: Text, _: Text, ...);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pacer_fmi3_log(_: Pointer, _: c_int, _: Text, message: Text) {
    if !message.is_null() {
        // SAFETY: FMI's strings end with a zero.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
        message.lines().for_each(|line| eprintln!("{}", printable(line)));
    }
}

/// `fmi2CallbackFunctions`.
#[repr(C)]
struct Callbacks {
    logger: unsafe extern "C" fn(Pointer, Text, c_int, Text, Text, ...),
    allocate: unsafe extern "C" fn(usize, usize) -> Pointer,
    free: unsafe extern "C" fn(Pointer),
    step_finished: usize,
    environment: usize,
}

static CALLBACKS: Callbacks = Callbacks {
    logger: pacer_fmi2_log,
    allocate: libc::calloc,
    free: libc::free,
    step_finished: 0,
    environment: 0,
};

/// A function of the library.
struct Function {
    name: String,
    address: Pointer,
}

/// Calls a [`Function`], with each argument's C type.
macro_rules! call {
    ($function:expr $(, $argument:expr => $kind:ty)* ; $result:ty) => {{
        type Signature = extern "C" fn($($kind),*) -> $result;
        // SAFETY: the types are those of the standard's header, and pointers outlive the call.
        let function = unsafe { std::mem::transmute::<Pointer, Signature>($function.address) };
        function($($argument),*)
    }};
    ($function:expr $(, $argument:expr => $kind:ty)*) => {{
        let function: &Function = &$function;
        function.check(call!(function $(, $argument => $kind)*; c_int))
    }};
}

impl Function {
    fn check(&self, status: c_int) -> Result<()> {
        let status = match status {
            0 | WARNING => return Ok(()),
            2 => "Discard",
            3 => "Error",
            4 => "Fatal",
            _ => "an unexpected status",
        };
        bail!("{} returned {status}", self.name)
    }
}

struct Functions {
    /// Never unloaded: many FMUs leave threads behind.
    library: &'static Library,
    version: Version,
}

impl Functions {
    fn get(&self, name: &str) -> Result<Function> {
        let name = match self.version {
            Version::Two => format!("fmi2{}", name.replace("FMUState", "FMUstate")),
            Version::Three => format!("fmi3{name}"),
        };
        // SAFETY: only the address is taken here.
        let symbol = unsafe { self.library.get::<Pointer>(name.as_bytes()) };
        let address = *symbol.ok().with_context(|| format!("the FMU's library has no {name}"))?;
        Ok(Function { name, address })
    }

    /// The getter or setter of each port.
    fn of(&self, verb: &str, ports: &Ports) -> Result<Vec<Function>> {
        ports.all.iter().map(|port| self.get(&format!("{verb}{}", port.kind))).collect()
    }
}

/// A state in the FMU's own memory.
pub struct State(Pointer);

/// An instance. After an error it is not to be used again.
pub struct Unit {
    functions: Functions,
    instance: Pointer,
    do_step: Function,
    setters: Vec<Function>,
    getters: Vec<Function>,
    pub inputs: Ports,
    pub outputs: Ports,
}

impl Unit {
    /// Loads the FMU that is unpacked in `folder`, sets its parameters and enters Initialization Mode.
    pub fn start(
        folder: &Path,
        description: &Description,
        name: &str,
        wiring: Wiring,
    ) -> Result<Self> {
        let path = folder.join(description.library());
        // SAFETY: running this library's code is what the rig file asks for.
        let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) };
        let library = Box::leak(Box::new(library.context("cannot load the FMU's library")?));
        let functions = Functions { library, version: description.version };
        let Wiring { mut parameters, texts, inputs, outputs } = wiring;
        let mut unit = Self {
            do_step: functions.get("DoStep")?,
            setters: functions.of("Set", &inputs)?,
            getters: functions.of("Get", &outputs)?,
            instance: instantiate(&functions, folder, name, &description.token)?,
            functions,
            inputs,
            outputs,
        };
        // FMI 2 allows no input to be set before Initialization Mode.
        let is_early =
            |causality: &str| description.version == Version::Three || causality != "input";
        unit.set_parameters(&mut parameters, &texts, is_early)?;
        unit.enter_initialization_mode()?;
        unit.set_parameters(&mut parameters, &texts, |causality| !is_early(causality))?;
        unit.fetch_inputs()?;
        Ok(unit)
    }

    /// Sets the parameters whose causality `is_selected`.
    fn set_parameters(
        &self,
        numbers: &mut Ports,
        texts: &[TextParameter],
        is_selected: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for port in numbers.all.iter_mut().filter(|port| is_selected(&port.causality)) {
            let setter = self.functions.get(&format!("Set{}", port.kind))?;
            self.exchange(&setter, port.reference, port.words.as_mut_ptr().cast(), port.count)?;
        }
        for text in texts.iter().filter(|text| is_selected(&text.causality)) {
            let (setter, mut value) = (self.functions.get("SetString")?, text.value.as_ptr());
            self.exchange(&setter, text.reference, (&raw mut value).cast(), 1)?;
        }
        Ok(())
    }

    /// An array is set whole, so the elements that no signal changes must be the FMU's own.
    pub fn fetch_inputs(&mut self) -> Result<()> {
        for index in 0..self.inputs.all.len() {
            let port = &mut self.inputs.all[index];
            let (reference, values, count) = (port.reference, port.words.as_mut_ptr(), port.count);
            if count > 1 {
                let getter = self.functions.get(&format!("Get{}", port.kind))?;
                self.exchange(&getter, reference, values.cast(), count)?;
            }
        }
        Ok(())
    }

    /// With no tolerance, from time 0, and with no stop time.
    fn enter_initialization_mode(&self) -> Result<()> {
        let (functions, instance) = (&self.functions, self.instance);
        let enter = functions.get("EnterInitializationMode")?;
        if functions.version == Version::Two {
            let set_up = functions.get("SetupExperiment")?;
            call!(
                set_up, instance => Pointer, 0 => c_int, 0.0 => f64, 0.0 => f64, 0 => c_int,
                0.0 => f64
            )?;
            call!(enter, instance => Pointer)?;
        } else {
            call!(
                enter, instance => Pointer, false => bool, 0.0 => f64, 0.0 => f64, false => bool,
                0.0 => f64
            )?;
        }
        Ok(())
    }

    /// `None` for a variable that FMI 2 does not let be read in Initialization Mode.
    pub fn read_output_in_initialization(&mut self, index: usize) -> Result<Option<Value>> {
        let (port_index, _) = self.outputs.elements[index];
        if self.functions.version == Version::Two
            && self.outputs.all[port_index].causality != "output"
        {
            return Ok(None);
        }
        self.read_port(port_index)?;
        Ok(Some(self.outputs.get_value(index)))
    }

    /// Also reads the initial outputs.
    pub fn exit_initialization_mode(&mut self) -> Result<()> {
        call!(self.functions.get("ExitInitializationMode")?, self.instance => Pointer)?;
        self.read_outputs()
    }

    /// Gets or sets one variable. `values` has room for its `count` elements.
    fn exchange(
        &self,
        function: &Function,
        reference: u32,
        values: Pointer,
        count: usize,
    ) -> Result<()> {
        let instance = self.instance;
        match self.functions.version {
            Version::Two => {
                call!(
                    *function, instance => Pointer, &reference => &u32, 1 => usize,
                    values => Pointer
                )
            }
            Version::Three => call!(
                *function, instance => Pointer, &reference => &u32, 1 => usize, values => Pointer,
                count => usize
            ),
        }
    }

    /// Hands over the inputs that have changed.
    pub fn set_inputs(&mut self) -> Result<()> {
        for index in 0..self.setters.len() {
            let port = &mut self.inputs.all[index];
            let (reference, values, count) = (port.reference, port.words.as_mut_ptr(), port.count);
            if std::mem::take(&mut port.is_changed) {
                self.exchange(&self.setters[index], reference, values.cast(), count)?;
            }
        }
        Ok(())
    }

    /// Steps, and reads the outputs.
    pub fn step(&mut self, time_s: f64, step_s: f64) -> Result<()> {
        let instance = self.instance;
        // A restore can go back to an earlier time, so the last argument promises nothing.
        if self.functions.version == Version::Two {
            call!(self.do_step, instance => Pointer, time_s => f64, step_s => f64, 0 => c_int)?;
        } else {
            let (mut has_event, mut ends, mut is_early, mut reached) = (0, 0, 0, 0.0);
            call!(
                self.do_step, instance => Pointer, time_s => f64, step_s => f64, false => bool,
                &mut has_event => &mut u8, &mut ends => &mut u8, &mut is_early => &mut u8,
                &mut reached => &mut f64
            )?;
            ensure!(ends == 0, "the FMU asks to end the simulation");
            ensure!(is_early == 0, "the FMU returned early, at {reached} s, which was not allowed");
        }
        self.read_outputs()
    }

    pub fn read_outputs(&mut self) -> Result<()> {
        (0..self.getters.len()).try_for_each(|port_index| self.read_port(port_index))
    }

    fn read_port(&mut self, port_index: usize) -> Result<()> {
        let port = &mut self.outputs.all[port_index];
        let (reference, values, count) = (port.reference, port.words.as_mut_ptr(), port.count);
        self.exchange(&self.getters[port_index], reference, values.cast(), count)
    }

    pub fn save(&self) -> Result<Vec<u8>> {
        let (functions, instance, state, mut size) =
            (&self.functions, self.instance, self.get_state()?, 0);
        let measure = functions.get("SerializedFMUStateSize")?;
        call!(measure, instance => Pointer, state.0 => Pointer, &mut size => &mut usize)?;
        let (serialize, mut bytes) = (functions.get("SerializeFMUState")?, vec![0; size]);
        call!(
            serialize, instance => Pointer, state.0 => Pointer, bytes.as_mut_ptr() => *mut u8,
            size => usize
        )?;
        self.free_state(state)?;
        Ok(bytes)
    }

    /// Leaves the instance in its present state, also if the FMU rejects `bytes`.
    pub fn deserialize_state(&self, bytes: &[u8]) -> Result<State> {
        let is_two = self.functions.version == Version::Two;
        let deserialize = self.functions.get(if is_two {
            "DeSerializeFMUState"
        } else {
            "DeserializeFMUState"
        })?;
        let (present_state, mut state) = (self.get_state()?, null_mut());
        let deserialized = call!(
            deserialize, self.instance => Pointer, bytes.as_ptr() => *const u8, bytes.len() => usize,
            &mut state => &mut Pointer
        );
        match deserialized {
            Ok(()) => self.free_state(present_state).map(|()| State(state)),
            // After an error, FMI lets an instance continue only from a state that is set.
            Err(error) => self.set_state(present_state).and(Err(error)),
        }
    }

    fn get_state(&self) -> Result<State> {
        let mut state = null_mut();
        call!(self.functions.get("GetFMUState")?, self.instance => Pointer, &mut state => &mut Pointer)?;
        Ok(State(state))
    }

    pub fn set_state(&self, state: State) -> Result<()> {
        call!(self.functions.get("SetFMUState")?, self.instance => Pointer, state.0 => Pointer)?;
        self.free_state(state)
    }

    pub fn free_state(&self, mut state: State) -> Result<()> {
        call!(self.functions.get("FreeFMUState")?, self.instance => Pointer, &mut state.0 => &mut Pointer)
    }

    pub fn end(self) -> Result<()> {
        call!(self.functions.get("Terminate")?, self.instance => Pointer)?;
        let free = self.functions.get("FreeInstance")?;
        call!(free, self.instance => Pointer; ());
        Ok(())
    }
}

/// Ends the process without the library's exit handlers. Those of FMUs made with pythonfmu use freed
/// memory, and a crash there would fail a run that has gone well.
pub fn exit(status: c_int) -> ! {
    // SAFETY: with a null pointer `fflush` flushes every stream.
    unsafe {
        libc::fflush(null_mut());
        libc::_exit(status)
    }
}

fn instantiate(functions: &Functions, folder: &Path, name: &str, token: &str) -> Result<Pointer> {
    // Some FMUs keep these pointers.
    let lasting = |text: &[u8]| CString::new(text).map(|text| text.into_raw().cast_const());
    let (name, token) = (lasting(name.as_bytes())?, lasting(token.as_bytes())?);
    let instance = if functions.version == Version::Two {
        let folder = percent_encode(folder.as_os_str().as_bytes(), IN_URI);
        let resources = lasting(format!("file://{folder}/resources").as_bytes())?;
        let instantiate = functions.get("Instantiate")?;
        call!(
            instantiate, name => Text, FMI2_CO_SIMULATION => c_int, token => Text, resources => Text,
            &CALLBACKS => &Callbacks, 0 => c_int, 0 => c_int; Pointer
        )
    } else {
        let resources = lasting(folder.join("resources/").as_os_str().as_bytes())?;
        let instantiate = functions.get("InstantiateCoSimulation")?;
        // Not visible, and with no debug log, event mode, early return or intermediate update.
        call!(
            instantiate, name => Text, token => Text, resources => Text, false => bool, false => bool,
            false => bool, false => bool, null() => *const u32, 0 => usize, null_mut() => Pointer,
            pacer_fmi3_log as Pointer => Pointer, null_mut() => Pointer; Pointer
        )
    };
    ensure!(!instance.is_null(), "the FMU could not be instantiated");
    Ok(instance)
}
