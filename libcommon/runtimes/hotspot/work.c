#include "runtimes/hotspot/work.h"

const struct work_pattern hotspot_work[] = {
	/* In a Java thread that finds no room, or asks for a collection. */
	{ &gc_marker, "*Heap::mem_allocate*" },
	{ &gc_marker, "*Heap::allocate_new_tlab*" },
	{ &gc_marker, "*Heap::attempt_allocation*" },
	{ &gc_marker, "*Heap::*collect*" },
	{ &gc_marker, "*::satisfy_failed_*allocation*" },
	{ &gc_marker, "JVM_GC" },
	{ &gc_marker, "*BarrierSetRuntime::*" },
	/* In the collector's own threads. Their outer loops are not here, since those also idle. */
	{ &gc_marker, "VM_*Collect*::doit*" },
	{ &gc_marker, "VM_*GC*::doit*" },
	{ &gc_marker, "VM_G1*::doit*" },
	{ &gc_marker, "VM_CMS*::doit*" },
	{ &gc_marker, "VM_Shenandoah*::doit*" },
	{ &gc_marker, "VM_[XZ]Operation::doit*" },
	{ &gc_marker, "*Task*::work(unsigned int)" },
	{ &gc_marker, "*Task::do_it(*" },
	{ &gc_marker, "[XZ]*::work()" },
	{ &gc_marker, "ParCompactionManager::*" },
	{ &gc_marker, "PSPromotionManager::*" },
	{ &gc_marker, "*DirtyCardQueueSet::*" },
	{ &gc_marker, "G1ConcurrentMark::*" },
	{ &gc_marker, "[XZ]Driver*::gc(*" },
	{ &gc_marker, "Shenandoah*GC::collect(*" },

	{ &compile_marker, "CompileBroker::compile_method*" },
	{ &compile_marker, "CompileBroker::invoke_compiler_on_method*" },

	{ &monitor_marker, "ObjectMonitor::*[Ee]nter*" },
	{ &monitor_marker, "ObjectMonitor::[Tt]ry*[Ss]pin*" },

	{ &safepoint_marker, "SafepointSynchronize::block*" },
	{ 0 },
};
