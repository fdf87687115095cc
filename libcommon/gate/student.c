#include "gate/student.h"

#include <math.h>

/*
 * The chance that |t| is below sqrt(freedom) * tan(angle). For whole degrees of freedom that is
 * a finite series in the cosine (Abramowitz and Stegun, 26.7.3 and 26.7.4).
 */
static double central_mass(unsigned freedom, double angle)
{
	double cosine = cos(angle);
	double term = freedom % 2 ? cosine : 1;
	double sum = 0;

	for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_critical(unsigned freedom, double tail)
{
	double low = 0;
	double high = M_PI_2;

	for (int halving = 0; halving < 40; halving++) {
		double middle = (low + high) / 2;

		if (central_mass(freedom, middle) < 1 - 2 * tail)
			low = middle;
		else
			high = middle;
	}
	return sqrt(freedom) * tan(high);
}
