# Lets prof-record sample this program. See profpipe-perl(3).
package Profpipe;

use strict;
use warnings;

# PERL5OPT reaches every Perl that the program starts, and those of other versions must run too.
# Each finds only a library that was built for it, in its own folders below this one.
my $failure = do {
    local ($@, $!);
    eval { require XSLoader; XSLoader::load(__PACKAGE__); 1 } ? undef : $@;
};

# Asks a recorder that has launched this program to read it from outside, and waits until it does.
sub _wait_at_gate {
    my ($gate) = @_;
    local $!;
    my $is_closed = sub { (readlink($gate) // '') =~ m{^/memfd:profpipe-gate } };
    return if ${^TAINT} || !$is_closed->() || !utime 0, 0, $gate;
    for (1 .. 2000) {
        return if !$is_closed->();
        select undef, undef, undef, 0.005;
    }
    return;
}

if (defined $failure) {
    _wait_at_gate($ENV{PROFPIPE_GATE} // '');
    no warnings 'once';
    *label = *_begin_region = *_end_region = sub { return };
    *_begin_scope = sub { warn "profpipe: cannot load the sampler: $failure"; return };
}

# References to the names of the open regions, outermost first.
my @regions;

# Guards need not end innermost first, so the regions inside this one are ended and begun again.
sub _leave {
    my ($region) = @_;
    my ($index) = grep { $regions[$_] == $region } 0 .. $#regions or return;
    _end_region() for $index .. $#regions;
    splice @regions, $index, 1;
    _begin_region($$_) for @regions[$index .. $#regions];
    return;
}

# Returns a guard. The region lasts as long as that does.
sub region {
    my ($name) = @_;
    _begin_region($name);
    push @regions, \$name;
    return bless [sub { _leave(\$name) }], 'Profpipe::Guard';
}

# Returns a guard. The program is profiled as long as that lasts, and a report left in the folder.
sub run {
    my ($folder, %options) = @_;
    my $rate = delete $options{rate} // 999;
    my $mode = delete $options{mode} // 'cpu';
    if (!defined $folder || %options) {
        require Carp;
        Carp::croak('Usage: Profpipe::run(folder, rate => HZ, mode => "cpu" or "wall")');
    }
    local $!;
    return bless [_begin_scope($folder, $rate, $mode) ? \&_end_scope : ()], 'Profpipe::Guard';
}

package Profpipe::Guard;

sub DESTROY {
    my ($guard) = @_;
    local $!;
    $_->() for grep { defined } @$guard;
    return;
}

# A new thread gets no copy, which would end what it did not begin.
sub CLONE_SKIP { return 1 }

1;
