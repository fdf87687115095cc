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

if (defined $failure) {
    no warnings 'once';
    *label = *_begin_region = *_end_region = sub { return };
    *_begin_scope = sub { warn "profpipe: cannot load the sampler: $failure"; return };
}

# Returns a guard. The region lasts as long as that does.
sub region {
    my ($name) = @_;
    _begin_region($name);
    return bless [\&_end_region], 'Profpipe::Guard';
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
