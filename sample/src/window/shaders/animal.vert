attribute vec3 position;
attribute vec3 normal;
attribute vec2 paint;
// The columns of the instance's matrix. The last number of `side` tells it from its neighbours.
attribute vec4 side;
attribute vec3 up;
attribute vec3 forward;
attribute vec3 place;

uniform mat4 world_to_clip;
// The eye, and the distance that one can see.
uniform vec4 eye;
// The colour, and the length.
uniform vec4 look;
// The time, and the tail's beats in radians a second.
uniform vec2 swim;
varying vec3 shade;

void main() {
    float behind = 0.5 - position.z;
    float beat = swim.x * swim.y + side.w * 100.0 - behind * 4.5;
    vec3 bent = position + vec3(sin(beat) * (0.012 + 0.085 * behind * behind), 0.0, 0.0);
    mat3 turn = mat3(side.xyz, up, forward);
    vec3 world = place + turn * bent * look.w;
    gl_Position = world_to_clip * vec4(world, 1.0);

    float distance = length(world - eye.xyz);
    vec3 sight = (world - eye.xyz) / distance;
    vec3 facing = normalize(turn * (normal + vec3(0.0, 0.0, 0.4 * normal.x * behind * cos(beat))));
    // Fins are single sheets, seen from both sides.
    if (paint.y > 0.0) facing = faceforward(facing, sight, facing);

    vec3 sun = normalize(vec3(0.3, 1.0, -0.15));
    vec3 skin = mix(look.rgb, mix(look.rgb, vec3(1.0), 0.75), paint.x) * (1.0 - paint.y) * (0.8 + 0.35 * side.w);
    vec3 light = mix(vec3(0.22, 0.36, 0.48), vec3(0.72, 0.8, 0.82), 0.5 + 0.5 * facing.y);
    light += vec3(0.55, 0.52, 0.42) * max(dot(facing, sun), 0.0);
    float glint = pow(max(dot(facing, normalize(sun - sight)), 0.0), 20.0);
    vec3 lit = skin * light + vec3(0.35, 0.38, 0.36) * glint * (1.0 - paint.y);

    float haze = distance / eye.w;
    shade = mix(water(sight), lit, exp(-haze * haze * vec3(1.25, 1.0, 0.95)));
}
